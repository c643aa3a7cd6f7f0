#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <functional>
#include <memory>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// An Asio timer that never fires after it is destroyed.
class Timer {
 public:
  Timer(boost::asio::io_context& io, std::function<void()> action)
      : timer_(io), action_(std::make_shared<std::function<void()>>(std::move(action))) {}

  /// On the steady clock. Replaces the earlier time.
  void set(Nanos when) {
    timer_.expires_at(std::chrono::steady_clock::time_point(when));
    timer_.async_wait([weak = std::weak_ptr(action_)](const boost::system::error_code& error) {
      if (const auto action = weak.lock(); action && !error) {
        (*action)();
      }
    });
  }

 private:
  boost::asio::steady_timer timer_;
  std::shared_ptr<std::function<void()>> action_;
};

}  // namespace lidard
