#pragma once

#include <future>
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
  /// If one throws, the name has no stream: the new one may fit once the old one is gone. Only a
  /// stream that would pass the limits leaves the old one running.
  ///
  /// Reserving a large ring takes seconds, which no thread that serves sensors can spare. It is
  /// done on the side, and a later call finishes the job.
  void open_points(const std::string& name, std::uint32_t order, const StreamPlan& plan,
                   std::optional<std::uint32_t> slots, const std::shared_ptr<StreamVitals>& vitals);
  void open_imu(const std::string& name, std::uint32_t order, const Pose& pose,
                const std::shared_ptr<Vitals>& vitals);

  void close(const std::string& name);

  bool is_building() const { return !building_.empty(); }
  void wait_for_building() const;

  /// Frees the large rings that have gone out of use, also on the side.
  void tidy();

  /// Null if there is no such point stream.
  const StreamPlan* plan_of(const std::string& name) const;
  bool has_imu(const std::string& name) const { return imus_.contains(name); }

  /// To every stream that takes this sensor at this pose.
  Wiring wiring_for(const Source& sensor) const;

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

  struct Building {
    RingSpec spec;
    std::future<std::shared_ptr<RingSink>> sink;
    bool is_wanted = true;
  };

  std::shared_ptr<RingSink> make_sink(const RingSpec& spec);
  void abandon(const std::string& name);

  std::string instance_;
  Compute& compute_;
  std::map<std::string, PointRing> points_;
  std::map<std::string, ImuRing> imus_;
  std::map<std::string, Building> building_;
  std::vector<std::shared_ptr<RingSink>> large_;
  std::future<void> freeing_;
};

inline std::string imu_stream_name(const std::string& sensor) { return sensor + ".imu"; }

}  // namespace lidard
