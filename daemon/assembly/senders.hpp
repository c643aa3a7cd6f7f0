#pragma once

#include <map>

#include "daemon/assembly/sensor_feed.hpp"
#include "daemon/livox/address.hpp"

namespace lidard {

inline constexpr std::size_t max_sensors = 64;

/// Sorts the datagrams of one port or file by the address that sent them.
class Senders {
 public:
  /// Makes the feed for an address that has proved to be a sensor, or gives null to ignore it.
  using Admit = std::function<std::shared_ptr<SensorFeed>(Ipv4)>;

  /// Without `admit`, all but the address of `set_only` are strangers. `counters` gets what
  /// belongs to no sensor.
  explicit Senders(std::shared_ptr<Counters> counters, Admit admit = nullptr);

  void set_only(Ipv4 address, std::shared_ptr<SensorFeed> feed);

  void push(Ipv4 sender, ByteSpan bytes, Arrival arrival);
  Demand advance(Nanos now);
  void finish();

  /// For the end of a file: with no sensor yet, even a few datagrams make one.
  void admit_if_empty();

  std::size_t sensors() const { return feeds_.size(); }
  Counters& counters() const { return *counters_; }

 private:
  /// An address that has sent valid data, but not yet enough. That data is kept.
  struct Candidate {
    struct Held {
      std::array<std::uint8_t, max_datagram_bytes> bytes;
      std::size_t size;
      Arrival arrival;
    };

    boost::circular_buffer<Held> held{32};
    std::optional<Nanos> last_stamp;
    int advances = 0;
  };
  using Candidates = std::map<Ipv4, Candidate>;

  void consider(Ipv4 sender, ByteSpan bytes, Arrival arrival);
  void admit(Candidates::iterator candidate);

  std::shared_ptr<Counters> counters_;
  Admit admit_;
  std::map<Ipv4, std::shared_ptr<SensorFeed>> feeds_;
  Candidates candidates_;
  boost::circular_buffer<std::pair<Ipv4, Nanos>> refused_{max_sensors};  ///< And until when.
};

}  // namespace lidard
