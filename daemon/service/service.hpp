#pragma once

#include "daemon/capture/replay.hpp"
#include "daemon/health/health_board.hpp"
#include "daemon/service/device_keeper.hpp"
#include "daemon/service/monitors.hpp"
#include "daemon/service/watchdog.hpp"
#include "shm_protocol/instance_lock.hpp"

namespace lidard {

/// What the process gives its Service.
struct ProcessContext {
  boost::asio::io_context& io;
  InstanceLock& lock;
  RetiredRings& retired;
  HangMarker& hang_marker;
  RecordingTotals& recorded;
  const BackgroundLog& log;
  LastFailure& control_failure;
  std::string instance;
  std::optional<ReplayPlan> replay;
  bool must_record = false;  ///< Else a disk that cannot be written does not stop the start.
  Nanos started = steady_now();
};

/// The running daemon. It belongs to the control thread.
///
/// A config is applied in steps: `plan`, then `acquire` and `open_sources` in either order, then
/// `commit`. Any but the last may throw, and nothing that runs notices those. The start takes the
/// same steps as a reload.
class Service {
 public:
  struct Change {
    Config config;
    Router::Change streams;
    std::optional<DeviceKeeper::Opening> device;  ///< If it changes.
    bool checks_recording = false;
    bool replaces_sources = false;
    std::vector<std::unique_ptr<DataSource>> sources;
    std::vector<SensorClaims::Claim> claims;
  };

  Service(const ProcessContext& context, const Config& config);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  /// Logs the totals.
  ~Service();

  Change plan(const Config& config);

  /// Takes what is slow to take: the device, the rings and their working memory, and the disk. It
  /// is for any thread, so that the sensors' sessions go on meanwhile.
  void acquire(Change& change);

  /// Takes the sockets and the claims.
  void open_sources(Change& change);

  /// Calls `done` once the old sources have left and the new ones have started.
  void commit(Change change, std::function<void()> done);

  /// In the place of `commit`. What is slow to free is freed on another thread.
  void discard(Change change);

  /// Shown among the problems until it is replaced.
  void set_reload_problem(std::optional<Problem> problem) { reload_problem_ = std::move(problem); }

  /// Leaves the sensors, then stops `io`. Not while a commit is under way.
  void stop();

  /// Throws if a replay has ended with an error.
  void check_outcome() const;

  /// Of the running streams.
  std::size_t ring_bytes() const;

 private:
  std::vector<std::unique_ptr<DataSource>> make_sources(const Config& config);
  void apply(Change& change);
  void leave_sources(std::function<void()> done);
  void end_replay(const std::exception_ptr& error);
  void tick();
  void look(Nanos now);
  void look_around();
  void add_thread_problems(std::vector<Problem>& problems, Nanos now);

  // These stop in reverse order: the sources, then the rings, then the device.
  const ProcessContext& context_;
  Config config_;
  bool has_started_ = false;
  Recorder recorder_;
  DeviceKeeper device_;
  HealthBoard board_;
  Receiver receiver_;
  Router router_;
  SensorClaims claims_;
  std::vector<SensorClaims::Claim> config_claims_;
  std::vector<std::unique_ptr<DataSource>> sources_;
  bool source_describes_units_ = false;
  std::exception_ptr replay_error_;

  Watchdog watchdog_;
  Timer ticker_;
  Monitors monitors_;
  ProblemLog problem_log_;
  FaultSummary other_traffic_;
  std::vector<Problem> machine_problems_;
  std::optional<Problem> reload_problem_;
  std::uint64_t ticks_ = 0;
};

}  // namespace lidard
