// How a Service takes a config, and how it stops. service_health.cpp has what it does in between.
#include "daemon/service/service.hpp"

#include <spdlog/spdlog.h>
#include <boost/asio/post.hpp>

#include "daemon/service/devices.hpp"
#include "daemon/service/listener.hpp"
#include "daemon/service/replayer.hpp"

namespace lidard {
namespace {

std::vector<SensorClaims::Claim> claims_for(const Config& config, SensorClaims& claims) {
  std::vector<SensorClaims::Claim> held;
  for (const SensorConfig& sensor : config.sensors) {
    if (!sensor.serial.empty()) {
      held.push_back(claims.on_serial(sensor.serial, config.address));
    } else if (sensor.address) {
      held.push_back(claims.on_address(*sensor.address));
    }
  }
  if (held.empty()) {
    held.push_back(claims.on_any(config.address));
  }
  return held;
}

bool has_same_sources(const Config& a, const Config& b) {
  return a.listen == b.listen && a.listen_imu == b.listen_imu &&
         (a.address == b.address || (a.listen && !a.listens_to_a_group()));
}

}  // namespace

Service::Service(const ProcessContext& context, const Config& config)
    : context_(context),
      recorder_(context.recorded, context.replay.has_value()),
      device_(context.hang_marker),
      board_(context.instance),
      router_(context.io, receiver_, recorder_,
              {context.instance, device_.compute(), context.retired, context.replay.has_value()}),
      watchdog_(receiver_),
      ticker_(context.io, [this] { tick(); }) {
  // The sources come before the device, which can take seconds. So a mistake shows at once, and a
  // listener's first datagrams wait in its socket.
  Change change = plan(config);
  open_sources(change);
  require_shared_memory(ring_bytes_needed(config), router_.rings().maker().room());
  acquire(change);
  commit(std::move(change), [] {});
}

Service::~Service() {
  sources_.clear();
  receiver_.stop();
  device_.compute().drain();
  context_.control_failure.guard([this] {
    look(steady_now());  // So that even a short run's conditions reach the log.
    log_totals(router_);
  });
}

Service::Change Service::plan(const Config& config) {
  const bool replaces_sources =
      !has_started_ || (!context_.replay && !has_same_sources(config, config_));
  Change change{.config = config,
                .streams = router_.plan(config, replaces_sources ? Sensors::Units::are_forgotten
                                                                 : Sensors::Units::stay),
                .checks_recording =
                    has_started_ ? config.record.path != config_.record.path : context_.must_record,
                .replaces_sources = replaces_sources};
  if (!has_started_ || config.device != config_.device) {
    change.device = device_.begin_opening(config.device);
  }
  return change;
}

void Service::acquire(Change& change) {
  if (const RecordPlan& record = change.config.record; !record.path.empty()) {
    if (change.checks_recording) {
      FileSeries(record).check();
    }
    recorder_.prepare();
  }
  if (change.device) {
    change.device->device = open_device(change.device->wish);
  }
  change.streams.rings = change.streams.need.acquire(router_.rings().maker());
  for (const Ring& ring : change.streams.rings) {
    if (ring.points) {
      ring.points->prepare_device().get();
    }
  }
}

std::vector<std::unique_ptr<DataSource>> Service::make_sources(const Config& config) {
  std::vector<std::unique_ptr<DataSource>> sources;
  const SourceContext context{context_.io, receiver_, router_, claims_};
  if (context_.replay) {
    auto replayer =
        std::make_unique<Replayer>(context_.io, router_, *context_.replay,
                                   [this](const std::exception_ptr& error) { end_replay(error); });
    source_describes_units_ = replayer->describes_units();
    sources.push_back(std::move(replayer));
  } else if (config.listen) {
    const auto* old = sources_.empty() ? nullptr : dynamic_cast<Listener*>(sources_.front().get());
    sources.push_back(std::make_unique<Listener>(context, router_, *config.listen, config, old));
  } else {
    for (const Connector* connector : drivers_with<Connector>()) {
      sources.push_back(connector->connect(context, config));
    }
  }
  return sources;
}

void Service::open_sources(Change& change) {
  const Config& config = change.config;
  if (!context_.replay && config.listen) {
    require_no_session(config);
  } else if (!context_.replay) {
    change.claims = claims_for(config, claims_);
  }
  if (change.replaces_sources) {
    change.sources = make_sources(config);
  }
  if (context_.replay && !source_describes_units_) {
    require_no_session(config);
  }
}

void Service::commit(Change change, std::function<void()> done) {
  const bool waits = change.replaces_sources && !sources_.empty();
  const auto finish = [this, held = std::make_shared<Change>(std::move(change)),
                       done = std::move(done)] {
    apply(*held);
    done();
  };
  if (waits) {
    leave_sources(finish);
  } else {
    finish();
  }
}

/// Its steps need only a little memory and a thread or two. If one lacks even that, the status says
/// so and the others are still taken; the upkeep then makes the streams that are missing.
void Service::apply(Change& change) {
  const auto step = [this](const auto& action) { context_.control_failure.guard(action); };
  has_started_ = true;
  config_ = std::move(change.config);
  config_claims_ = std::move(change.claims);
  step([&] {
    if (change.device) {
      device_.adopt(std::move(*change.device));
      router_.rings().prepare_device();
    }
  });
  step([&] { router_.commit(config_, std::move(change.streams)); });
  step([&] { recorder_.follow(config_.record); });
  for (const auto& source : sources_) {
    step([&] { source->reconfigure(); });
  }
  ticks_ = 0;
  step([this] { tick(); });
  for (auto& source : change.sources) {
    step([&] { sources_.emplace_back(std::move(source))->start(); });
  }
  if (change.replaces_sources && !context_.replay && !config_.listen) {
    spdlog::info("waiting for sensors to announce themselves");
  }
}

void Service::discard(Change change) {
  device_.compute().dispose(
      [rings = std::move(change.streams.rings), device = std::move(change.device)] {});
}

void Service::leave_sources(std::function<void()> done) {
  const auto left = std::make_shared<std::size_t>(sources_.size());
  const auto one_has_left = [this, left, done = std::move(done)] {
    if (--*left == 0) {
      boost::asio::post(context_.io, [this, done] {
        sources_.clear();
        done();
      });
    }
  };
  for (const auto& source : sources_) {
    source->leave(one_has_left);
  }
}

void Service::stop() {
  leave_sources([this] { context_.io.stop(); });
}

void Service::end_replay(const std::exception_ptr& error) {
  context_.io.stop();
  device_.compute().drain();
  try {
    if (error) {
      std::rethrow_exception(error);
    }
    require_whole_output(router_);
  } catch (const std::exception&) {
    replay_error_ = std::current_exception();
  }
}

void Service::check_outcome() const {
  if (replay_error_) {
    std::rethrow_exception(replay_error_);
  }
}

std::size_t Service::ring_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [name, ring] : router_.rings().running()) {
    bytes += ring.bytes;
  }
  return bytes;
}

}  // namespace lidard
