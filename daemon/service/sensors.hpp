#pragma once

#include <mutex>

#include "daemon/assembly/senders.hpp"
#include "daemon/capture/recorder.hpp"
#include "daemon/health/sensor_monitor.hpp"
#include "daemon/health/stream_monitor.hpp"
#include "daemon/service/rings.hpp"
#include "daemon/service/roster.hpp"

namespace lidard {

/// The shared memory that the config's streams need; with no list, one sensor of any model.
std::size_t ring_bytes_needed(const Config& config);

/// The daemon's sensors, whichever way their data comes, and the streams that they feed. For any
/// thread. What feeds them must stop before this is destroyed.
class Sensors {
 public:
  /// Makes the rings of the listed sensors now, so that readers find them and errors come early.
  /// A replay waits for the device and for large rings, where live data is dropped.
  Sensors(std::string instance, const Config& config, Compute& compute, Recorder& recorder,
          bool is_replay);
  Sensors(const Sensors&) = delete;
  Sensors& operator=(const Sensors&) = delete;
  /// Logs the totals.
  ~Sensors();

  /// As the config has them.
  std::vector<SensorConfig> listed() const;
  std::optional<SensorConfig> identify(const UnitFacts& unit) const;

  /// The sensor's, or new ones to pass to `admit` if it has no rings yet.
  std::shared_ptr<Vitals> vitals_for(const std::string& name) const;

  /// The unit's feed, with rings made if need be. Null if it gets none; `look` says why.
  std::shared_ptr<SensorFeed> admit(const UnitFacts& unit, std::shared_ptr<Vitals> vitals);

  /// Until this call, a sensor that takes its pose from its unit gives nothing.
  void set_unit_pose(const std::string& name, const Pose& pose);

  /// For a port or a file on which any sensor may turn up. `stored` is what the file says of them
  /// at any moment, and must outlive the result.
  Senders make_senders(const StoredUnits* stored = nullptr);

  /// Takes a file's list, so that streams of several sensors have them all from their first frame.
  void expect(const StoredUnits& units);

  /// For the end of a replay. Logs what was dropped, and throws if sound data was among it.
  void require_whole_output() const;

  Senders::Tap tap() const {
    return
        [&recorder = recorder_](const UdpPacket& packet, Nanos utc) { recorder.push(packet, utc); };
  }
  /// Of traffic that belongs to no sensor.
  const std::shared_ptr<Vitals>& unowned() const { return unowned_; }

  /// Takes new lists. Only streams whose frames would change get new rings.
  void reconfigure(const Config& config);

  /// Makes the rings that are missing, as after someone deleted them. True if a feed has changed.
  bool restore();
  /// While it is, call `restore` often.
  bool is_building() const;

  /// Fills in the sensors and the streams, and adds the refused units to the problems.
  void look(Health& health,
            const std::function<std::optional<LinkReport>(const std::string&)>& link_of, Nanos now);

 private:
  struct Entry {
    SensorConfig config;
    std::uint32_t order;
    std::shared_ptr<Vitals> vitals;
    const Model* sized_for;
    std::optional<UnitFacts> unit;  ///< Once there has been one.
    std::optional<Pose> unit_pose;
    std::shared_ptr<SensorFeed> feed;
    SensorMonitor monitor;
    bool is_displaced = false;  ///< Another unit has since sent from its place.

    bool lacks_pose() const {
      return config.settings.pose_from_unit && !unit_pose && !(unit && unit->stored_pose);
    }

    Source source() const {
      return {config.name,
              unit_pose.value_or(config.pose_or(unit ? unit->stored_pose : std::nullopt)),
              sized_for};
    }
  };

  /// A [[stream]].
  struct View {
    StreamConfig config;
    std::uint32_t order;
    std::shared_ptr<StreamVitals> vitals = std::make_shared<StreamVitals>();
    StreamMonitor monitor;
  };

  struct Refusal {
    Problem problem;
    Nanos until;
  };

  Entry& add(const SensorConfig& sensor, const Model* model, std::shared_ptr<Vitals> vitals);
  Entry* enter(const UnitFacts& unit, std::shared_ptr<Vitals> vitals);
  std::vector<const Entry*> in_order() const;
  StoredUnits describe() const;
  void open_all_rings();
  void open_rings(const Entry& entry);
  void open_ring(const View& view);
  void close_rings(const std::string& sensor);
  void set_views(const std::vector<StreamConfig>& streams);
  bool reconcile();
  StreamPlan plan_for(const Recipe& recipe, Sources sources) const;
  std::optional<SensorConfig> new_config_of(const Entry& entry) const;
  template <class Step>
  bool attempt(const std::string& whom, Severity severity, const Step& step);

  Nanos grace_;
  Compute& compute_;
  Recorder& recorder_;
  bool is_replay_;
  std::shared_ptr<Vitals> unowned_ = std::make_shared<Vitals>();
  mutable std::mutex mutex_;
  Roster roster_;
  Rings rings_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, View> views_;
  std::map<std::string, Refusal> refusals_;
  std::vector<std::string> expected_;  ///< The names in a file's lists, in their order.
  std::uint32_t next_order_ = 0;
};

}  // namespace lidard
