#pragma once

#include "daemon/assembly/assembler.hpp"
#include "daemon/assembly/host_clock.hpp"
#include "daemon/assembly/pps_counter.hpp"
#include "daemon/assembly/timeline.hpp"
#include "daemon/assembly/utc_lock.hpp"
#include "daemon/assembly/vitals.hpp"
#include "daemon/livox/gen1_models.hpp"

namespace lidard {

/// Where a sensor's data goes: to rings, or to files.
class FeedOutput {
 public:
  FeedOutput() = default;
  FeedOutput(const FeedOutput&) = delete;
  FeedOutput& operator=(const FeedOutput&) = delete;
  virtual ~FeedOutput() = default;

  virtual BatchPool& pool() = 0;
  virtual void frame(BatchPool::Handle batch) = 0;
  virtual void imu(const lidard_frame_header& header, const gen1::ImuSample& sample) = 0;

  /// The next frame so far, for work that can be done before it closes.
  virtual void progress(Batch& /*batch*/, bool /*about_to_close*/) {}

  /// How long before a frame's last datagram `progress` should say so.
  virtual Nanos notice() const { return 0ns; }
};

/// When a feed next needs its sockets read.
struct Demand {
  Nanos at = never;
  bool each_datagram = false;  ///< Also as soon as anything arrives.
};

/// One sensor's way from bytes to closed frames. It is the same for live data, replay and convert,
/// and belongs to one thread, except where noted.
class SensorFeed {
 public:
  /// `model` is null if unknown.
  SensorFeed(AssemblyRules rules, const gen1::Model* model, std::shared_ptr<FeedOutput> output,
             std::shared_ptr<Vitals> vitals);
  SensorFeed(const SensorFeed&) = delete;
  SensorFeed& operator=(const SensorFeed&) = delete;

  /// Takes effect at the next epoch.
  void set_model(const gen1::Model* model) { model_ = model; }

  void push(ByteSpan bytes, Arrival arrival);

  /// Call after pushing all that had come by `now`.
  Demand advance(Nanos now);

  /// Gives out everything. Whatever comes later is a new epoch.
  void finish();

  /// For any thread, once: asks the feed's own thread to use `successor`, or nothing, instead.
  void retire(std::shared_ptr<SensorFeed> successor);

  /// If `feed` is retired, finishes it and replaces it.
  static void hand_over(std::shared_ptr<SensorFeed>& feed);

 private:
  Timing begin_sensor_epoch(std::span<const Datagram> first);
  void begin_epoch();
  void accept(const Datagram& datagram);
  void close(BatchPool::Handle batch);
  void push_imu(const Datagram& datagram);
  Nanos to_utc(Nanos stamp, Nanos& previous) const;

  const gen1::Model* model_;
  std::shared_ptr<FeedOutput> output_;
  std::shared_ptr<Vitals> vitals_;
  PpsCounter pps_;
  Timeline timeline_;
  Assembler assembler_;
  HostClock clock_;
  UtcLock lock_;
  std::uint32_t epoch_ = 0;
  bool running_ = false;
  bool epoch_is_new_ = false;
  Datagram newest_;  ///< Without its samples.
  Nanos last_frame_steady_ = Nanos::min();
  Nanos last_imu_steady_ = Nanos::min();
  std::optional<Nanos> last_imu_stamp_;
  std::uint32_t last_imu_epoch_ = UINT32_MAX;
  std::shared_ptr<SensorFeed> successor_;
  std::atomic<bool> retired_ = false;
};

}  // namespace lidard
