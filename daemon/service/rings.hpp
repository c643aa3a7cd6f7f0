#pragma once

#include <map>

#include "daemon/assembly/sensor_feed.hpp"
#include "daemon/pipeline/imu_stream.hpp"
#include "daemon/pipeline/stream.hpp"

namespace lidard {

/// All but the names and the order. `slots` is how many frames readers can find. Throws
/// std::invalid_argument, with the figures, if the ring or a frame would be too large.
RingSpec point_ring(const StreamPlan& plan, std::optional<std::uint32_t> slots = {});

/// An instance's point and IMU streams, by name. One lives on until its feeds let go of it.
class Rings {
 public:
  Rings(std::string instance, Compute& compute)
      : instance_(std::move(instance)), compute_(compute) {}

  /// Each makes the stream, unless it is there as described and its segment has not been deleted.
  /// If one throws, the name has no stream: the new one may fit once the old one is gone.
  void open_points(const std::string& name, std::uint32_t order, const StreamPlan& plan,
                   std::optional<std::uint32_t> slots, const std::shared_ptr<StreamVitals>& vitals);
  void open_imu(const std::string& name, std::uint32_t order, const Pose& pose,
                const std::shared_ptr<Vitals>& vitals);

  void close(const std::string& name);

  /// Null if there is no such point stream.
  const StreamPlan* plan_of(const std::string& name) const;
  bool has_imu(const std::string& name) const { return imus_.contains(name); }

  /// To every stream that takes this sensor.
  Wiring wiring_for(const std::string& sensor, const gen1::Model* model) const;

 private:
  struct PointRing {
    std::optional<std::uint32_t> slots;
    std::shared_ptr<RingSink> sink;
    std::shared_ptr<Stream> stream;
  };

  struct ImuRing {
    Pose pose;
    std::shared_ptr<ImuStream> stream;
  };

  std::string instance_;
  Compute& compute_;
  std::map<std::string, PointRing> points_;
  std::map<std::string, ImuRing> imus_;
};

inline std::string imu_stream_name(const std::string& sensor) { return sensor + ".imu"; }

}  // namespace lidard
