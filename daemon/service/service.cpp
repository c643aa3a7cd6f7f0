#include "daemon/service/service.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/post.hpp>

#include "daemon/net/interfaces.hpp"
#include "daemon/service/devices.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {

Service::Source::Source(const Premises& premises, const Config& config)
    : recorder(premises.recorded, premises.replay.has_value()), claims(config.address) {
  if (premises.replay) {
    if (premises.replay->loop && !std::ranges::all_of(premises.replay->paths, can_read_again)) {
      throw std::invalid_argument("--loop needs files, since a pipe can be read only once");
    }
    describes_units = !capture.emplace(premises.replay->paths).units().empty();
    if (!describes_units) {
      require_no_session(config);
    }
  } else if (config.listen) {
    require_no_session(config);
    socket.emplace(*config.listen);
    if (config.listen_imu) {
      imu_socket.emplace(*config.listen_imu);
    }
  } else {
    claims.take(config);
  }
  recorder.follow(config.record);
}

Service::Service(const Premises& premises, const Config& config)
    : premises_(premises),
      config_(config),
      source_(premises, config),
      device_(config.device, premises.hang_marker, open_device),
      board_(premises.instance),
      sensors_(premises.instance, config, device_.compute(), source_.recorder,
               premises.replay.has_value()),
      watchdog_(receiver_),
      ticker_(premises.io, [this] { tick(); }) {
  tick();
  start_source();
}

Service::~Service() {
  replay_.reset();
  device_.compute().drain();
  look(steady_now());  // So that even a short run's conditions reach the log.
}

void Service::start_replay(const ReplayPlan& plan, Capture& capture) {
  spdlog::info("replaying {}", quote(capture.name()));
  const auto listed = [this](const StoredUnits& units) { sensors_.expect(units); };
  const auto finished = [this] {
    device_.compute().drain();
    sensors_.require_whole_output();
  };
  const auto ended = [&io = premises_.io](const std::exception_ptr& error) {
    boost::asio::post(io, [&io, error] {
      io.stop();
      if (error) {
        std::rethrow_exception(error);
      }
    });
  };
  replay_.emplace(plan, capture, sensors_.make_senders(&capture.units()),
                  Replay::Events{listed, finished, ended});
}

void Service::start_source() {
  if (premises_.replay && source_.capture) {
    start_replay(*premises_.replay, *source_.capture);
  } else if (source_.socket && config_.listen) {
    listener_ = std::make_shared<Inlet>(
        Inlet{std::move(*source_.socket), std::move(source_.imu_socket), sensors_.make_senders()});
    look_around();
    receiver_.add(listener_);
    spdlog::info("listening on {}", to_string(*config_.listen));
  } else {
    fleet_.emplace(premises_.io, receiver_, sensors_, source_.claims, config_.address);
    spdlog::info("waiting for sensors to announce themselves");
  }
}

bool Service::can_apply(const Config& config) const {
  return config.device == config_.device && config.address == config_.address &&
         config.listen == config_.listen && config.listen_imu == config_.listen_imu &&
         config.grace == config_.grace;
}

void Service::apply(const Config& config) {
  if (fleet_) {
    source_.claims.take(config);
  } else if (!source_.describes_units) {
    require_no_session(config);
  }
  source_.recorder.follow(config.record);
  config_ = config;
  sensors_.reconfigure(config);
  if (fleet_) {
    fleet_->reconfigure();
  }
  receiver_.drain_all();  // Its feeds then let go of the streams that were replaced.
}

void Service::stop() {
  if (fleet_) {
    fleet_->leave([this] { premises_.io.stop(); });
  } else {
    premises_.io.stop();
  }
}

void Service::tick() {
  if (ticks_++ % (1s / monitor_interval) == 0 || sensors_.is_building()) {
    look_around();
  }
  look(steady_now());
  ticker_.set(steady_now() + monitor_interval);
}

/// Again and again, since an interface may come later.
void Service::join_groups() const {
  if (!config_.address.is_any()) {
    listener_->join(config_.address);
    return;
  }
  for (const InterfaceAddress& each : interface_addresses()) {
    listener_->join(each.address);
  }
}

/// The checks that need system calls.
void Service::look_around() {
  machine_problems_.clear();
  try {
    premises_.lock.restore();
    board_.restore();
    if (sensors_.restore()) {
      receiver_.drain_all();
    }
    if (listener_ && config_.listens_to_a_group()) {
      join_groups();
    }
    const Ipv4 wanted = config_.own_address();
    if (!premises_.replay && !wanted.is_any() && !wanted.is_loopback()) {
      if (const auto complaint = explain_missing(wanted, interface_addresses())) {
        machine_problems_.push_back(
            {"host address missing", Severity::error, *complaint + "; waiting for it"});
      }
    }
  } catch (const std::runtime_error& error) {
    machine_problems_.push_back({"upkeep failed", Severity::error, error.what()});
  }
}

void Service::look(Nanos now) {
  Health health{.instance = premises_.instance,
                .device = device_.device_name(),
                .uptime = now - premises_.started,
                .problems = machine_problems_};
  watchdog_.tick(device_.look(now, health.problems), now);
  sensors_.look(
      health, [&](const std::string& name) { return fleet_ ? fleet_->report(name) : std::nullopt; },
      now);
  if (fleet_) {
    fleet_->add_ignored_units(health.problems, now);
  }
  source_.recorder.look(health.problems, now);
  problem_log_.update(health.problems, {}, now);
  other_traffic_.update(health.other_traffic, {}, now);
  if (reload_problem_) {
    health.problems.push_back(*reload_problem_);
  }
  board_.show(health, now);
}

}  // namespace lidard
