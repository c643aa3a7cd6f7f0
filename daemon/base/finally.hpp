#pragma once

#include <optional>
#include <utility>

namespace lidard {

/// Calls a function when it is destroyed, unless it has been moved from.
template <class Action>
class Finally {
 public:
  explicit Finally(Action action) : action_(std::move(action)) {}
  Finally(Finally&& other) noexcept : action_(std::move(other.action_)) { other.action_.reset(); }
  Finally& operator=(Finally&&) = delete;

  ~Finally() {
    if (action_) {
      (*action_)();
    }
  }

 private:
  std::optional<Action> action_;
};

}  // namespace lidard
