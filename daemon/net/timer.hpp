#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <memory>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// An Asio timer that never fires after it is destroyed. If its action throws, it fires again soon.
class Timer {
 public:
  Timer(boost::asio::io_context& io, std::function<void()> action)
      : timer_(io), action_(std::make_shared<std::function<void()>>(std::move(action))) {}

  /// On the steady clock. Replaces the earlier time.
  void set(Nanos when) {
    timer_.expires_at(std::chrono::steady_clock::time_point(when));
    timer_.async_wait(
        [this, weak = std::weak_ptr(action_)](const boost::system::error_code& error) {
          if (const auto action = weak.lock(); action && !error) {
            try {
              (*action)();
            } catch (...) {
              if (action.use_count() > 1) {  // The action has not destroyed this.
                set(steady_now() + 250ms);
              }
              throw;
            }
          }
        });
  }

 private:
  boost::asio::steady_timer timer_;
  std::shared_ptr<std::function<void()>> action_;
};

}  // namespace lidard
