#pragma once

#include "daemon/capture/recorder.hpp"
#include "daemon/drivers/connector.hpp"
#include "daemon/net/timer.hpp"
#include "daemon/service/rings.hpp"

namespace lidard {

/// Admits units as sensors, and keeps the rings and the feeds' ways to them in line with the
/// sensors and the config. It belongs to the control thread. What feeds it must stop before it is
/// destroyed.
class Router final : public SensorDirectory {
 public:
  /// A change of the config on its way.
  struct Change {
    Sensors::Units units;
    Sensors sensors;
    Rings::Need need;
    std::vector<Ring> rings;  ///< For the caller to acquire.
  };

  Router(boost::asio::io_context& io, Receiver& receiver, Recorder& recorder, RingMaker maker);

  /// It changes nothing.
  Change plan(const Config& config, Sensors::Units units) const;

  /// Only the streams whose frames would change get new rings.
  void commit(const Config& config, Change change);

  const std::vector<SensorConfig>& listed() const override { return sensors_.matcher().listed(); }
  std::optional<SensorConfig> identify(const UnitFacts& unit) const override;
  std::shared_ptr<Vitals> vitals_for(const std::string& name) const override;
  const std::shared_ptr<Vitals>& unowned() const override { return unowned_; }
  std::shared_ptr<SensorFeed> admit(const UnitFacts& unit, std::shared_ptr<Vitals> vitals) override;
  void set_unit_pose(const std::string& name, const Pose& pose) override;
  Senders::Tap tap() const override;

  /// The same for a unit that has no session, which is logged.
  std::shared_ptr<SensorFeed> admit_sender(const UnitFacts& unit);

  /// Takes a file's list, so that streams of several sensors have them all from their first frame.
  void expect(const StoredUnits& units);

  /// Makes the rings that are missing, as after someone has deleted them.
  void reconcile(std::vector<Ring> ready = {});

  const Sensors& sensors() const { return sensors_; }
  const Rings& rings() const { return rings_; }

  /// Adds the units and the streams that get no ring.
  void add_problems(std::vector<Problem>& problems, Nanos now);

  /// The first of those that was an error; empty if there has been none.
  const std::string& first_error() const { return first_error_; }

 private:
  struct Refusal {
    Problem problem;
    Nanos until;
  };

  bool enter(const UnitFacts& unit, std::shared_ptr<Vitals> vitals, std::vector<Ring>& ready);
  Problem note_no_stream(const std::string& whom, Severity severity, const std::string& reason);

  Receiver& receiver_;
  Recorder& recorder_;
  std::shared_ptr<Vitals> unowned_ = std::make_shared<Vitals>();
  Rings rings_;
  Sensors sensors_;
  std::map<std::string, Refusal> refusals_;  ///< By the unit's place.
  std::string first_error_;
  Timer settler_;
};

}  // namespace lidard
