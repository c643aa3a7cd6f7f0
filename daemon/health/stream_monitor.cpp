#include "daemon/health/stream_monitor.hpp"

#include <utility>

namespace lidard {

void StreamMonitor::look(StreamHealth& health, Nanos now) {
  Counts counts = health.vitals->snapshot();
  const auto has_grown = [&](Count count) {
    return counts.at(std::to_underlying(count)) > previous_.at(std::to_underlying(count));
  };
  if (has_grown(Count::frames)) {
    lacks_gyro_ = has_grown(Count::not_deskewed);
  }
  previous_ = counts;
  if (lacks_gyro_) {
    health.problems.push_back({"not deskewed", Severity::warning,
                               "frames go out without deskewing, because no IMU's samples cover "
                               "them; check that a sensor has an IMU and that its data arrives"});
  }
  if (const std::string problem = health.vitals->camera_problem.get();
      !problem.empty() && !health.camera.empty()) {
    health.problems.push_back(
        {"no images", Severity::warning, "camera " + health.camera + ": " + problem});
  }

  frames_.look(*health.vitals, health.problems, now);
  const Subject subject{.stream = health.name};
  problem_log_.update(health.problems, subject, now);
  for (const Count sensors_own : {Count::lost, Count::stray, Count::surplus}) {
    counts.at(static_cast<std::size_t>(sensors_own)) = 0;
  }
  fault_summary_.update(counts, subject, now);
}

}  // namespace lidard
