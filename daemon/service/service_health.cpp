// A Service's upkeep, and its look at its own health.
#include "daemon/net/interfaces.hpp"
#include "daemon/service/service.hpp"

namespace lidard {

void Service::tick() {
  ticker_.set(steady_now() + monitor_interval);
  if (ticks_++ % (1s / monitor_interval) == 0) {
    look_around();
  }
  look(steady_now());
}

/// The checks that need system calls.
void Service::look_around() {
  machine_problems_.clear();
  const auto attempt = [this](const auto& step) {
    try {
      step();
    } catch (const std::runtime_error& error) {
      machine_problems_.push_back({"upkeep failed", Severity::error, error.what()});
    }
  };
  if (context_.retired.bytes() > 0) {
    device_.compute().dispose([&retired = context_.retired] { retired.tidy(); });
  }
  attempt([this] {
    context_.lock.restore();  // Without it, the segments may be another daemon's.
    router_.reconcile();
    board_.restore();
  });
  attempt([this] {
    const Ipv4 wanted = config_.own_address();
    if (!context_.replay && !wanted.is_any() && !wanted.is_loopback()) {
      if (const auto complaint = HostNetwork::read().explain_missing(wanted)) {
        machine_problems_.push_back(
            {"host address missing", Severity::error, *complaint + "; waiting for it"});
      }
    }
  });
}

void Service::add_thread_problems(std::vector<Problem>& problems, Nanos now) {
  for (const auto& [thread, failure] :
       {std::pair("control", &std::as_const(context_.control_failure)),
        {"receive", &receiver_.failure()},
        {"compute", &device_.compute().failure()}}) {
    if (const std::optional<std::string> text = failure->recent(now)) {
      problems.push_back(
          {fmt::format("{} failed", thread), Severity::error,
           fmt::format("the {} thread had an error, and goes on: {}", thread, *text)});
    }
  }
  if (context_.log.is_stalled()) {
    problems.push_back({"log stalled", Severity::warning,
                        "nothing is reading the log, so its entries wait, and then are left out"});
  }
}

void Service::look(Nanos now) {
  Health health{.instance = context_.instance,
                .device = device_.compute().device_name(),
                .uptime = now - context_.started,
                .problems = machine_problems_};
  watchdog_.tick(device_.look(now, health.problems), now);
  monitors_.look(router_, sources_, health, now);
  router_.add_problems(health.problems, now);
  for (const auto& source : sources_) {
    source->look(health.problems, now);
  }
  recorder_.look(health.problems, now);
  add_thread_problems(health.problems, now);
  problem_log_.update(health.problems, {}, now);
  other_traffic_.update(health.other_traffic, {}, now);
  if (reload_problem_) {
    health.problems.push_back(*reload_problem_);
  }
  board_.show(health, now);
}

}  // namespace lidard
