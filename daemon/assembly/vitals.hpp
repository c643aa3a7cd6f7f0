#pragma once

#include <lidard/frame.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "daemon/assembly/counters.hpp"
#include "daemon/base/last_failure.hpp"
#include "daemon/base/pose.hpp"
#include "daemon/sensor/driver.hpp"
#include "kernels/stage_times.hpp"

namespace lidard {

/// A stream's last latencies, from the kernel's receipt to publication.
class Latencies {
 public:
  struct Summary {
    std::uint32_t p50_us = 0, p99_us = 0, max_us = 0;
  };

  void add(Nanos latency) {
    window_[count_++ % window_.size()].store(
        static_cast<std::uint32_t>(std::clamp<Nanos>(latency, 0s, 1h) / 1us),
        std::memory_order_relaxed);
  }

  Summary summary() const {
    std::vector<std::uint32_t> sorted(window_.begin(),
                                      window_.begin() + std::min(count_.load(), window_.size()));
    std::ranges::sort(sorted);
    return sorted.empty() ? Summary{}
                          : Summary{sorted[sorted.size() / 2], sorted[sorted.size() * 99 / 100],
                                    sorted.back()};
  }

 private:
  std::array<std::atomic<std::uint32_t>, 256> window_{};
  std::atomic<std::size_t> count_ = 0;
};

/// A sensor's clock as of its last frame.
struct ClockReport {
  lidard_time_source source = LIDARD_TIME_UNSYNCED;
  lidard_time_sync sync = LIDARD_SYNC_NONE;
  Nanos offset{};        ///< The sensor's time minus the host's UTC, by arrivals.
  double drift_ppm = 0;  ///< Positive if the sensor's runs fast.
  std::uint32_t epoch = 0;
};

/// What a sensor's IMU has shown of its mounting.
struct Gravity {
  std::optional<Vector3> up;  ///< Of length 1, on the sensor's axes, when it was last at rest.
  bool is_current = false;    ///< It has been at rest for the last two seconds of samples.
};

inline constexpr std::string_view model_contradicted =
    "its data does not fit the given model, so point times and loss counts are likely wrong; "
    "leave the model out";

inline constexpr std::string_view address_shared =
    "two units seem to send from its address, so their points are mixed up or dropped; give each "
    "unit an address of its own";

/// What the data path tells the control thread about a point stream. It outlives reloads.
struct StreamVitals : Counters {
  Shared<StageTimes> stage_times;
  Latencies point_latencies, imu_latencies;
  Shared<std::string> camera_problem;
  Shared<std::string> device_failure;  ///< Why the stream is on the host for now; else empty.
  LastFailure frame_failure;           ///< Why a frame could not be made at all.
  std::atomic<std::uint64_t> rival_signs = 0;  ///< Of a second unit at the address; see RivalWatch.
  std::atomic<std::uint64_t> missing_sensors = 0;   ///< Of the last frame.
  std::atomic<std::uint64_t> late_imu_samples = 0;  ///< The part of Count::late that has no points.
};

/// The same about a sensor and its own streams. It also outlives reconnections.
struct Vitals : StreamVitals {
  std::atomic<Nanos> last_arrival{-24h};        ///< Of points, on the steady clock.
  std::atomic<const Driver*> driver = nullptr;  ///< Once there has been data.
  std::atomic<std::uint32_t> status = 0;
  std::atomic<std::uint32_t> conditions_seen = 0;  ///< Since the monitor last took them.
  std::atomic<std::uint32_t> epochs = 0;
  std::atomic<Nanos> last_sensor_step{};
  std::atomic<Nanos> last_host_step{};
  std::atomic<bool> contradicts_model = false;
  Shared<ClockReport> clock;
  std::atomic<Nanos> imu_skew{};  ///< What is added to the IMU's stamps; see ImuClock.
  Shared<Gravity> gravity;

  void add_late_imu_sample() {
    add(Count::late);
    ++late_imu_samples;
  }
};

}  // namespace lidard
