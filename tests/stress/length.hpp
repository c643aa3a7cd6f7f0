#pragma once

#include <cstdlib>

namespace lidard::test {

/// Each stress test has a short form for CI, and a long one.
template <class Value>
Value short_or_long(Value in_short, Value in_long) {
  return ::secure_getenv("LIDARD_TEST_LONG") == nullptr ? in_short : in_long;
}

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool is_sanitized = true;  ///< Then memory tells nothing of the product.
#else
inline constexpr bool is_sanitized = false;
#endif

}  // namespace lidard::test
