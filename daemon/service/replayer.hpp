#pragma once

#include "daemon/capture/replay.hpp"
#include "daemon/service/router.hpp"

namespace lidard {

/// Plays captures into the daemon's sensors.
class Replayer final : public DataSource {
 public:
  /// Called on the control thread at the end, with the error or null. Not called after `leave`.
  using Ended = std::function<void(std::exception_ptr)>;

  Replayer(boost::asio::io_context& io, Router& router, const ReplayPlan& plan, Ended ended);
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;
  ~Replayer() override { stop(); }

  /// If not, the data says nothing of serials and poses.
  bool describes_units() const { return describes_units_; }

  void start() override;
  void leave(std::function<void()> done) override;

 private:
  void stop();

  template <class Call>
  std::invoke_result_t<Call> on_control_thread(Call call);

  boost::asio::io_context& io_;
  Router& router_;
  ReplayPlan plan_;
  Ended ended_;
  Capture capture_;
  bool describes_units_;
  std::shared_ptr<std::atomic<bool>> has_stopped_ = std::make_shared<std::atomic<bool>>();
  std::optional<Replay> replay_;
};

}  // namespace lidard
