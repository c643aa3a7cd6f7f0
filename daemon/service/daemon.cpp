#include "daemon/service/daemon.hpp"

#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

#include <boost/asio/post.hpp>

#include "client_lib/cli/stop_signal.hpp"
#include "daemon/base/finally.hpp"
#include "daemon/service/service.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

/// Answers the signals. It takes one reload at a time through its steps, and a stop after that.
class Daemon {
 public:
  Daemon(const DaemonPlan& plan, const ProcessContext& context, Service& service)
      : plan_(plan), io_(context.io), service_(service), overdue_(io_, [this] {
          service_.set_reload_problem(
              Problem{"reload waits", Severity::warning,
                      "a reload has been waiting for the device or the disk for over 10 s; the old "
                      "config is still in use"});
        }) {}

  void stop() {
    ::sd_notify(0, "STOPPING=1");
    is_stopping_ = true;
    if (state_ != State::committing) {
      service_.stop();
    }
  }

  void reload() {
    if (is_stopping_ || state_ != State::running) {
      wants_reload_ = true;
      return;
    }
    ::sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%lld", static_cast<long long>(steady_now() / 1us));
    state_ = State::acquiring;
    overdue_.set(steady_now() + 10s);
    attempt([this] {
      change_ = std::make_unique<Service::Change>(service_.plan(plan_.read_config()));
      acquired_ = std::async(std::launch::async, [this] {
        const Finally report([this] { boost::asio::post(io_, [this] { commit(); }); });
        service_.acquire(*change_);
      });
    });
  }

 private:
  enum class State { running, acquiring, committing };

  /// A step of a reload, which is refused if the step throws.
  template <class Step>
  bool attempt(const Step& step) {
    LastFailure failure;
    if (failure.guard(step)) {
      return true;
    }
    const std::string text = one_line("the new config is refused, and the old one stays in use: " +
                                      failure.recent(steady_now()).value_or(""));
    log(Severity::error, {}, text);
    service_.set_reload_problem(Problem{"reload refused", Severity::warning, text});
    if (change_) {
      service_.discard(std::move(*change_));
    }
    end_reload();
    return false;
  }

  void commit() {
    if (is_stopping_ || !attempt([this] {
          acquired_.get();
          service_.open_sources(*change_);
        })) {
      return;
    }
    state_ = State::committing;
    service_.set_reload_problem(std::nullopt);
    service_.commit(std::move(*change_), [this] {
      spdlog::info("reloaded the config");
      end_reload();
    });
  }

  void end_reload() {
    change_.reset();
    overdue_.set(never);
    state_ = State::running;
    if (is_stopping_) {
      service_.stop();
      return;
    }
    ::sd_notify(0, "READY=1");
    if (std::exchange(wants_reload_, false)) {
      next_reload_.set(0ns);
    }
  }

  const DaemonPlan& plan_;
  boost::asio::io_context& io_;
  Service& service_;
  Timer overdue_;
  Timer next_reload_{io_, [this] { reload(); }};
  State state_ = State::running;
  bool wants_reload_ = false;
  bool is_stopping_ = false;
  std::unique_ptr<Service::Change> change_;
  std::future<void> acquired_;  ///< Last, so that it ends before what it uses.
};

}  // namespace

void run_daemon(const DaemonPlan& plan) {
  boost::asio::io_context io(1);
  std::optional<InstanceLock> held;  // Outlives the thread of `stop`, which uses it.
  StopSignal stop(plan.must_record_all ? 1 : 0, StopSignal::Hangup::reloads);
  const BackgroundLog log;
  const Config config = plan.read_config();
  InstanceLock& lock = held.emplace(plan.instance);
  stop.on_forced_exit([&lock] { lock.remove_everything(); });
  RetiredRings retired;
  for (const std::string& foreign : lock.remove_leftovers(&retired)) {
    spdlog::warn("removed {}, which was in the place of one of our segments", foreign);
  }
  HangMarker hang_marker(::secure_getenv("RUNTIME_DIRECTORY"));
  RecordingTotals recorded;
  LastFailure failure;
  std::size_t ring_bytes = 0;
  {
    const ProcessContext context{io,  lock,    retired,       hang_marker, recorded,
                                 log, failure, plan.instance, plan.replay, plan.must_record_all};
    Service service(context, config);
    Daemon daemon(plan, context, service);
    stop.on_reload([&] { boost::asio::post(io, [&] { daemon.reload(); }); });
    stop.on_request([&] { boost::asio::post(io, [&] { daemon.stop(); }); });
    ::sd_notify(0, "READY=1");
    while (!failure.guard([&] { io.run(); })) {
    }
    service.check_outcome();
    ring_bytes = service.ring_bytes();
  }
  retired.make_room(ring_bytes);  // For the next start.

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
