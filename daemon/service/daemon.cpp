#include "daemon/service/daemon.hpp"

#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

#include <boost/asio/post.hpp>

#include <malloc.h>
#include "client_lib/cli/stop_signal.hpp"
#include "daemon/service/service.hpp"

namespace lidard {
namespace {

/// The process's life: a Service, replaced when a reload changes what all its streams rest on.
class Daemon {
 public:
  Daemon(const DaemonPlan& plan, const Premises& premises, const Config& config)
      : plan_(plan), premises_(premises), service_(std::make_unique<Service>(premises, config)) {}

  void run() {
    ::sd_notify(0, "READY=1");
    premises_.io.run();
    while (next_config_) {
      start_anew(*next_config_);
      next_config_.reset();
      ::sd_notify(0, "READY=1");
      premises_.io.restart();
      premises_.io.run();
    }
  }

  void stop() {
    ::sd_notify(0, "STOPPING=1");
    stopping_ = true;
    next_config_.reset();
    service_->stop();
  }

  void reload() {
    if (stopping_) {
      return;
    }
    ::sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%lld", static_cast<long long>(steady_now() / 1us));
    try {
      Config config = plan_.read_config();
      if (!next_config_ && service_->can_apply(config)) {
        service_->apply(config);
        service_->set_reload_problem(std::nullopt);
        spdlog::info("reloaded the config");
      } else {
        spdlog::info("reloading: a top-level key has changed, so all streams start anew");
        next_config_ = std::move(config);
        service_->stop();
      }
    } catch (const std::exception& error) {
      refuse(error);
    }
    if (!next_config_) {
      ::sd_notify(0, "READY=1");
    }
  }

 private:
  void start_anew(const Config& config) {
    const Config previous = service_->config();
    service_.reset();
    ::sd_notify(0, "WATCHDOG=1");
    try {
      service_ = std::make_unique<Service>(premises_, config);
      spdlog::info("reloaded the config");
    } catch (const std::runtime_error& error) {
      service_ = std::make_unique<Service>(premises_, previous);
      refuse(error);
    }
  }

  void refuse(const std::exception& error) {
    const std::string text =
        std::string("the new config is refused, and the old one stays in use: ") + error.what();
    log(Severity::error, {}, text);
    service_->set_reload_problem(Problem{"reload refused", Severity::warning, text});
  }

  const DaemonPlan& plan_;
  const Premises& premises_;
  std::unique_ptr<Service> service_;
  std::optional<Config> next_config_;
  bool stopping_ = false;
};

}  // namespace

void run_daemon(const DaemonPlan& plan) {
  // Left to itself, malloc raises this to 32 MiB, and then keeps the buffers of replaced streams.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread yet
  ::mallopt(M_MMAP_THRESHOLD, 128 * 1024);
  boost::asio::io_context io(1);
  std::optional<InstanceLock> held;  // Outlives the thread of `stop`, which uses it.
  StopSignal stop(plan.must_record_all ? 1 : 0, StopSignal::Hangup::reloads);
  const Config config = plan.read_config();
  InstanceLock& lock = held.emplace(plan.instance);
  stop.on_forced_exit([&lock] { lock.remove_everything(); });
  for (const std::string& foreign : lock.remove_leftovers()) {
    spdlog::warn("removed {}, which was in the place of one of our segments", foreign);
  }
  HangMarker hang_marker(::secure_getenv("RUNTIME_DIRECTORY"));
  RecordingTotals recorded;
  {
    const Premises premises{io, lock, hang_marker, recorded, plan.instance, plan.replay};
    Daemon daemon(plan, premises, config);
    stop.on_reload([&] { boost::asio::post(io, [&] { daemon.reload(); }); });
    stop.on_request([&] { boost::asio::post(io, [&] { daemon.stop(); }); });
    daemon.run();
  }
  if (recorded.missing > 0 && plan.must_record_all) {
    throw std::runtime_error(recorded.describe());
  }
  if (recorded.missing > 0) {
    spdlog::warn("{}", recorded.describe());
  }
  if (plan.must_record_all && plan.replay && !plan.replay->loop && stop.requested()) {
    throw std::runtime_error(fmt::format("interrupted, so the recording ends after {} datagrams",
                                         recorded.written.load()));
  }
}

}  // namespace lidard
