#pragma once

#include <map>

#include "daemon/assembly/sensor_feed.hpp"
#include "daemon/config/sensor_matcher.hpp"
#include "daemon/pipeline/imu_stream.hpp"
#include "daemon/pipeline/stream.hpp"
#include "daemon/sensor/stored_units.hpp"

namespace lidard {

/// A stream that should be running.
struct StreamSpec {
  enum class Kind { own, imu, configured };

  Kind kind;
  std::string name;
  std::uint32_t order;  ///< Among the instance's streams.
  Sources sources;
  std::shared_ptr<StreamVitals> vitals;
  Recipe recipe;
  std::optional<std::uint32_t> slots;
  std::string obstacle;  ///< Why it cannot be made with these sensors; else empty.

  bool operator==(const StreamSpec&) const = default;
};

/// The streams that are running.
struct Outputs {
  std::vector<std::shared_ptr<Stream>> points;
  std::map<std::string, std::shared_ptr<ImuStream>> imus;  ///< By sensor.
};

/// Which sensors there are, which streams they should feed, and the way from each one's feed to
/// those streams. The daemon and `convert` both use it. A copy shares the feeds, and can be changed
/// to see what would follow.
class Sensors {
 public:
  struct Sensor {
    SensorConfig config;
    std::uint32_t order;
    std::shared_ptr<Vitals> vitals;
    std::shared_ptr<SensorFeed> feed;
    const Model* sized_for;
    std::optional<UnitFacts> unit;  ///< Once there has been one.
    std::optional<Pose> unit_pose;  ///< As read from it.
    bool is_displaced = false;      ///< Another unit has since sent from its place.

    bool lacks_pose() const {
      return config.pose_from_unit && !unit_pose && !(unit && unit->stored_pose);
    }

    const Model* model() const { return config.model || !unit ? config.model : unit->model; }
    Source source() const;
  };

  /// A [[stream]].
  struct View {
    StreamConfig config;
    std::uint32_t order;
    std::shared_ptr<StreamVitals> vitals;
  };

  /// Whether the units that have been seen are still the sensors after a change of the config.
  enum class Units { stay, are_forgotten };

  /// As they are with that config. What is new in it is taken from `planned`, if that has it.
  Sensors with(const Config& config, Units units = Units::stay,
               const Sensors* planned = nullptr) const;

  const SensorMatcher& matcher() const { return matcher_; }
  const std::map<std::string, Sensor>& by_name() const { return sensors_; }
  const std::map<std::string, View>& views() const { return views_; }

  /// The unit's sensor, which is new if there is none of its name yet. Throws std::runtime_error,
  /// with the reason, if it cannot be one.
  const Sensor& enter(const UnitFacts& unit, std::shared_ptr<Vitals> vitals);

  /// A file lists the unit, which gives it its place among the sensors.
  void expect(const UnitFacts& unit);

  /// False if that changes nothing.
  bool set_unit_pose(const std::string& name, const Pose& pose);

  /// First the sensors' own, and then the configured ones.
  std::vector<StreamSpec> streams() const;

  /// Leads each feed to the streams that take its sensor at its pose. True if one has changed.
  bool rewire(const Outputs& outputs) const;

  /// For a recording.
  StoredUnits describe() const;

 private:
  Sensor& add(const SensorConfig& config, const Model* model, std::shared_ptr<Vitals> vitals);
  void keep(Sensor sensor, Units units);
  std::vector<const Sensor*> in_order() const;

  SensorMatcher matcher_{{}};
  std::map<std::string, Sensor> sensors_;
  std::map<std::string, View> views_;
  std::vector<std::string> expected_;  ///< The names in a file's lists, in their order.
  std::uint32_t next_order_ = 0;
};

inline std::string imu_stream_name(const std::string& sensor) { return sensor + ".imu"; }

}  // namespace lidard
