#pragma once

#include <mutex>

namespace lidard {

/// A small value that one thread replaces and others copy.
template <class Value>
class Shared {
 public:
  void set(const Value& value) {
    const std::scoped_lock lock(mutex_);
    value_ = value;
  }

  Value get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  Value value_{};
};

}  // namespace lidard
