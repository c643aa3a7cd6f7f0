#pragma once

#include <map>

#include "daemon/livox/address.hpp"
#include "daemon/livox/datagram.hpp"

namespace lidard {

/// Makes up arrival times for a file that has only the sensors' stamps, in the order they came.
/// Each sensor keeps its own pace, from where the file's time stood when its clock began.
class FileClock {
 public:
  Nanos now() const { return now_.value_or(0ns) + delivery; }

  Nanos arrival_of(Ipv4 sender, const Datagram& datagram) {
    const Nanos now = now_.value_or(datagram.stamp);
    const bool is_synced =
        datagram.time_source == LIDARD_TIME_PTP || datagram.time_source == LIDARD_TIME_GPS;
    const bool is_on_time = is_synced && std::chrono::abs(datagram.stamp - now) < max_disorder;
    Nanos& offset =
        offsets_.try_emplace(sender, is_on_time ? 0ns : now - datagram.stamp).first->second;
    Nanos time = datagram.stamp + offset;
    if (datagram.time_source == LIDARD_TIME_PPS) {
      time += std::chrono::round<std::chrono::seconds>(now - time);
    }
    // Nothing in the file tells a pause from a step, and one sensor's leap must not move the
    // others.
    if (std::chrono::abs(time - now) > max_disorder) {
      offset = now - datagram.stamp;
      time = now;
    }
    now_ = std::max(now, time);
    return time + delivery;
  }

 private:
  static constexpr Nanos max_disorder = 400ms;
  static constexpr Nanos delivery = 1ms;  ///< No datagram takes longer to fill.

  std::map<Ipv4, Nanos> offsets_;
  std::optional<Nanos> now_;
};

}  // namespace lidard
