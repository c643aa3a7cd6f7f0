#pragma once

#include "daemon/capture/replay.hpp"
#include "daemon/health/health_board.hpp"
#include "daemon/service/device_keeper.hpp"
#include "daemon/service/fleet.hpp"
#include "daemon/service/sensor_claims.hpp"
#include "daemon/service/watchdog.hpp"
#include "shm_protocol/instance_lock.hpp"

namespace lidard {

/// What lasts for the whole process.
struct Premises {
  boost::asio::io_context& io;
  InstanceLock& lock;
  HangMarker& hang_marker;
  RecordingTotals& recorded;
  std::string instance;
  std::optional<ReplayPlan> replay;
  Nanos started = steady_now();
};

/// The running daemon, for one device and one source of data. It belongs to the control thread.
class Service {
 public:
  Service(const Premises& premises, const Config& config);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  const Config& config() const { return config_; }

  /// Whether `apply` can take it; anything else needs a new Service.
  bool can_apply(const Config& config) const;
  /// Throws, with nothing changed, if another daemon has one of its sensors.
  void apply(const Config& config);

  /// Shown among the problems until it is replaced.
  void set_reload_problem(std::optional<Problem> problem) { reload_problem_ = std::move(problem); }

  /// Leaves the sensors, then stops `io`.
  void stop();

 private:
  /// It is opened before the device, which can take seconds, so that a mistake shows at once and a
  /// listener's first datagrams wait in its socket.
  struct Source {
    Source(const Premises& premises, const Config& config);

    std::optional<Capture> capture;
    bool describes_units = false;
    std::optional<DataSocket> socket;
    std::optional<DataSocket> imu_socket;
    Recorder recorder;
    SensorClaims claims;
  };

  void start_source();
  void start_replay(const ReplayPlan& plan, Capture& capture);
  void tick();
  void look(Nanos now);
  void look_around();
  void join_groups() const;

  // These stop in reverse order: sources, then rings, then the device.
  const Premises& premises_;
  Config config_;
  Source source_;
  DeviceKeeper device_;
  HealthBoard board_;
  Sensors sensors_;
  Receiver receiver_;
  std::shared_ptr<Inlet> listener_;
  std::optional<Fleet> fleet_;
  std::optional<Replay> replay_;

  Watchdog watchdog_;
  Timer ticker_;
  ProblemLog problem_log_;
  FaultSummary other_traffic_;
  std::vector<Problem> machine_problems_;
  std::optional<Problem> reload_problem_;
  std::uint64_t ticks_ = 0;
};

}  // namespace lidard
