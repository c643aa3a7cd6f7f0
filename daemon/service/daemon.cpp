#include "daemon/service/daemon.hpp"

#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

#include <boost/asio/post.hpp>

#include "client_lib/cli/stop_signal.hpp"
#include "daemon/service/devices.hpp"
#include "daemon/service/gen1_fleet.hpp"
#include "shm_protocol/instance_lock.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr Nanos report_interval = 10s;

/// Where the data comes from. It is opened before the device, which can take seconds, so that a
/// mistake shows at once and a listener's first datagrams wait in its socket.
struct Source {
  explicit Source(const DaemonPlan& plan) {
    if (plan.replay) {
      capture = std::make_unique<CaptureReader>(plan.replay->path);
    } else if (plan.config.listen) {
      socket.emplace(*plan.config.listen);
    } else {
      claims = claim_sensors(plan.config);
    }
  }

  std::unique_ptr<CaptureReader> capture;
  std::optional<DataSocket> socket;
  std::vector<Descriptor> claims;
};

/// The control thread's part of the daemon. Members stop in reverse order: sources, then rings,
/// then the device.
class Daemon {
 public:
  Daemon(const DaemonPlan& plan, Source& source, boost::asio::io_context& io)
      : io_(io),
        compute_(open_device(plan.config.device)),
        sensors_(plan.instance, plan.config, compute_, plan.replay.has_value()),
        reporter_(io, [this] { report(); }) {
    if (plan.replay) {
      spdlog::info("replaying {}", quote(plan.replay->path));
      replay_.emplace(*plan.replay, std::move(source.capture), sensors_.make_senders(),
                      [this](std::exception_ptr error) {
                        boost::asio::post(io_, [this, error = std::move(error)] { end(error); });
                      });
    } else if (source.socket && plan.config.listen) {
      spdlog::info("listening on {}", to_string(*plan.config.listen));
      receiver_.add(std::make_shared<Inlet>(
          Inlet{std::move(*source.socket), std::nullopt, sensors_.make_senders()}));
    } else {
      fleet_.emplace(io, receiver_, sensors_, plan.config.address);
      spdlog::info("waiting for sensors to announce themselves");
    }
    report();
  }

  void stop() {
    ::sd_notify(0, "STOPPING=1");
    if (fleet_) {
      fleet_->leave([this] { io_.stop(); });
    } else {
      io_.stop();
    }
  }

 private:
  void report() {
    sensors_.log_faults();
    reporter_.set(steady_now() + report_interval);
  }

  void end(const std::exception_ptr& error) {
    if (error) {
      std::rethrow_exception(error);
    }
    stop();
  }

  boost::asio::io_context& io_;
  Compute compute_;
  Sensors sensors_;
  Timer reporter_;
  Receiver receiver_;
  std::optional<Gen1Fleet> fleet_;
  std::optional<Replay> replay_;
};

}  // namespace

void run_daemon(const DaemonPlan& plan) {
  boost::asio::io_context io(1);
  StopSignal stop(0);
  const InstanceLock lock(plan.instance);
  Source source(plan);
  for (const std::string& foreign : lock.remove_leftovers()) {
    spdlog::warn("removed {}, which was in the place of one of our segments", foreign);
  }
  Daemon daemon(plan, source, io);
  stop.on_request([&] { boost::asio::post(io, [&] { daemon.stop(); }); });
  ::sd_notify(0, "READY=1");
  io.run();
}

}  // namespace lidard
