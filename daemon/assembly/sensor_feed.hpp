#pragma once

#include <list>

#include "daemon/assembly/feed_output.hpp"
#include "daemon/assembly/host_clock.hpp"
#include "daemon/assembly/imu_clock.hpp"
#include "daemon/assembly/imu_epochs.hpp"
#include "daemon/assembly/monotonic_stamp.hpp"
#include "daemon/assembly/pps_counter.hpp"
#include "daemon/assembly/rest_watch.hpp"
#include "daemon/assembly/timeline.hpp"
#include "daemon/assembly/utc_lock.hpp"
#include "daemon/assembly/vitals.hpp"

namespace lidard {

/// Where a sensor's data goes.
struct Wiring {
  const Model* model = nullptr;  ///< Null if unknown.
  std::vector<std::shared_ptr<FeedOutput>> outputs;
  std::shared_ptr<ImuOutput> imu;

  bool operator==(const Wiring&) const = default;
};

/// When a feed next needs its sockets read.
struct WakeRequest {
  Nanos at = never;
  bool each_datagram = false;  ///< Also as soon as anything arrives.

  void include(const WakeRequest& other) {
    at = std::min(at, other.at);
    each_datagram = each_datagram || other.each_datagram;
  }
};

/// One sensor's way from bytes to each of its streams' closed frames. It is the same for live data,
/// replay and convert, and belongs to one thread, except where noted.
class SensorFeed {
 public:
  SensorFeed(const Wiring& wiring, std::shared_ptr<Vitals> vitals);
  SensorFeed(const SensorFeed&) = delete;
  SensorFeed& operator=(const SensorFeed&) = delete;

  void push(ByteSpan bytes, Arrival arrival);

  /// Call after pushing all that had come by `now`.
  WakeRequest advance(Nanos now);

  /// Tells its merged streams that one of their sensors may start by then.
  void expect_newcomer(Nanos until);

  SensorLimits limits() const { return limits_of(model_); }

  bool look_for_imu_readers() const { return imu_ && imu_->look_for_readers(); }

  /// For the end of the data: puts the datagrams that wait for an epoch into open frames.
  void decide_suspects();

  /// Gives out everything. Whatever comes later is a new epoch.
  void finish();

  /// For any thread. The outputs that stay notice nothing, unless the model changes. False if
  /// nothing does.
  bool rewire(const Wiring& wiring);

  /// For any thread: asks the feed's own thread to finish it and let go of it.
  void retire() { retired_ = true; }
  bool is_retired() const { return retired_; }

 private:
  /// The frames of one output.
  struct Branch {
    Branch(SensorFeed& feed, std::shared_ptr<FeedOutput> to);

    std::shared_ptr<FeedOutput> output;
    Assembler assembler;
    bool on_host_time;
    bool epoch_is_new = true;
  };

  void adopt_wiring();
  void end_clock();
  Parsed parse(ByteSpan bytes, Arrival arrival);
  void begin_sensor_epoch(std::span<const Datagram> first);
  void begin_epoch(const Datagram& first);
  bool is_small_step(const Datagram& datagram) const;
  void follow_host_step(const Datagram& datagram);
  void accept(const Datagram& datagram);
  void close(Branch& branch, BatchPool::Handle batch);
  WakeRequest look_ahead(Branch& branch, Nanos now) const;
  std::optional<FrameInfo> time_imu(const Datagram& sample);
  void push_imu(const Datagram& datagram);
  ClockMap host_clock_at(Nanos stamp) const;
  Nanos to_utc(Nanos stamp) const;

  Shared<Wiring> wiring_;
  std::atomic<bool> wiring_is_new_ = true;
  std::atomic<bool> retired_ = false;

  const Model* model_;
  const Model* guessed_model_ = nullptr;
  std::list<Branch> branches_;
  std::shared_ptr<ImuOutput> imu_;
  std::shared_ptr<Vitals> vitals_;
  PpsCounter pps_;
  std::unique_ptr<Decoder> decoder_;  ///< Of the maker whose data came first.
  Timeline timeline_;
  HostClock clock_;
  UtcLock lock_;
  std::uint32_t epoch_ = 0;
  std::uint32_t run_ = 0;
  bool running_ = false;

  /// Of the last datagram that was accepted.
  struct {
    Nanos stamp{};
    Arrival arrival{};
    lidard_time_source time_source = LIDARD_TIME_UNSYNCED;
  } newest_;

  ImuEpochs imu_epochs_{*vitals_};
  ImuClock imu_clock_{*vitals_};
  RestWatch rest_;
  std::optional<std::uint32_t> last_imu_epoch_;
  MonotonicStamp imu_times_{1us};
};

}  // namespace lidard
