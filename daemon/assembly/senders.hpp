#pragma once

#include <deque>
#include <map>

#include "daemon/assembly/sensor_feed.hpp"
#include "daemon/sensor/unit_facts.hpp"

namespace lidard {

/// Sorts the datagrams of one port or file by who sent them.
class Senders {
 public:
  /// Gives the feed for a sender that has proved to be a sensor, or null to ignore it. If it gives
  /// nothing, `answer` must follow, and the sender's datagrams are kept until then.
  using Admit = std::function<std::optional<std::shared_ptr<SensorFeed>>(const UnitFacts&)>;

  /// Sees each datagram that a feed gets, with its arrival in UTC.
  using Tap = std::function<void(const UdpPacket&, Nanos)>;
  /// A sender with no slot stands for its whole address. A null feed drops the data uncounted.
  using Feeds = std::map<Sender, std::shared_ptr<SensorFeed>>;

  /// Without `admit`, all but those of `set_feeds` are strangers. `counters` gets what
  /// belongs to no sensor.
  explicit Senders(std::shared_ptr<Counters> counters, Admit admit = nullptr, Tap tap = nullptr);

  /// Finishes the feeds that it replaces.
  void set_feeds(Feeds feeds);

  void answer(const Sender& sender, const std::shared_ptr<SensorFeed>& fresh, Nanos now);

  /// Until then, merged frames wait a little for sensors that are silent.
  void expect_newcomer(Nanos until) { newcomer_until_ = std::max(newcomer_until_, until); }

  void push(const UdpPacket& packet, Arrival arrival);
  WakeRequest advance(Nanos now);
  bool look_for_imu_readers() const;
  /// Gives out all that the feeds hold. Whatever comes later is a new epoch.
  void finish_feeds();
  /// The same, and senders that are not yet admitted are dropped.
  void finish();

  /// For the end of a file. Even a few datagrams then make a sensor, if two of them follow each
  /// other, if the file has listed their sender, or if there is no sensor yet.
  void admit_last(const std::function<bool(const Sender&)>& is_listed);

  /// Finishes that unit's feed. If it sends again, it is admitted anew.
  void forget(const UnitFacts& unit);

  std::size_t sensors() const { return feeds_.size(); }

  /// Of each sensor; of one of any model if there is none yet.
  std::vector<SensorLimits> limits() const;

  bool has_had_sensors() const { return has_had_sensors_; }
  /// Of points, from senders whose data never proved them to be sensors.
  std::uint64_t unproven_datagrams() const { return unproven_datagrams_; }
  Counters& counters() const { return *counters_; }

 private:
  /// One that has sent valid data, but not yet enough. That data is kept.
  struct Candidate {
    struct Held {
      Bytes bytes;
      Endpoint from, to;
      Arrival arrival;
      Nanos stamp;
      std::uint32_t counter;
      bool is_imu;
    };

    std::deque<Held> held;
    std::size_t held_bytes = 0;
    int advances = 0;
    bool awaits_answer = false;
  };
  using Candidates = std::map<Sender, Candidate>;

  Feeds::const_iterator find(const Sender& sender) const;
  void feed(SensorFeed& to, const UdpPacket& packet, Arrival arrival) const;
  void consider(const Sender& sender, const UdpPacket& packet, Arrival arrival);
  void drop_held(Candidate& candidate, std::size_t count);
  bool shares_address(const Sender& sender) const;
  void admit(Candidates::iterator candidate);

  std::shared_ptr<Counters> counters_;
  Admit admit_;
  Tap tap_;
  Feeds feeds_;
  Candidates candidates_;
  Nanos newcomer_until_ = Nanos::min();
  bool has_had_sensors_ = false;
  std::uint64_t unproven_datagrams_ = 0;
  boost::circular_buffer<std::pair<Sender, Nanos>> refused_{max_sensors};  ///< And until when.
};

}  // namespace lidard
