// Errors at the edge of the C API.
#pragma once

#include <array>
#include <stdexcept>
#include <string_view>

namespace lidard {

inline thread_local std::array<char, 512> last_error;

/// No exception may cross into C.
template <class Result, class Call>
Result guarded(Result failure, const Call& call) noexcept {
  try {
    return call();
  } catch (const std::exception& error) {
    last_error[std::string_view(error.what()).copy(last_error.data(), last_error.size() - 1)] = 0;
    return failure;
  }
}

inline void require(bool given) {
  if (!given) {
    throw std::invalid_argument("a required argument is NULL");
  }
}

}  // namespace lidard
