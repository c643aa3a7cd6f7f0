// Lists of datagrams with their arrival times, for tests to damage and deliver.
#pragma once

#include "daemon/sim/plan.hpp"

namespace lidard::test {

using namespace livox;

struct Sent {
  Nanos time;
  Bytes bytes;

  /// Of an unsynced or PTP datagram.
  Nanos stamp() const { return Nanos(load<std::int64_t>(bytes, 10)); }
  void set_stamp(Nanos stamp) { std::memcpy(&bytes[10], &stamp, sizeof(stamp)); }
  bool is_imu() const {
    return bytes[0] == gen1::data_version ? bytes[9] == gen1::imu_type
                                          : bytes[10] == gen2::imu_type;
  }
};

using Traffic = std::vector<Sent>;

/// Why the parser refuses a datagram; nothing if it takes it.
std::optional<Reject> reject_of(ByteSpan datagram);

/// What a unit that is already sampling sends. Unsynced stamps start at 20 s, on a frame boundary.
Traffic simulate(sim::UnitPlan plan, Nanos duration);
Traffic without_imu(Traffic traffic);

/// Point datagrams of one type from a Mid-40 or an Avia, at exactly the nominal rate.
Traffic exact_traffic(std::uint8_t data_type, std::size_t count, Nanos first_stamp = 20s,
                      sim::Optics optics = {});

/// Like an Avia's, with any reflectivity and tag, and points anywhere in a cube about the sensor.
Traffic scattered_traffic(std::size_t count, double reach_m, double empty_share = 0.1);

/// Every datagram of a capture, with times from 0.
Traffic read_traffic(const std::string& path);
void write_traffic(const std::string& path, const Traffic& traffic, Ipv4 from = {{127, 0, 0, 2}});

/// Over UDP, at the listed times.
void send_traffic(const Traffic& traffic, Ipv4 from, const Endpoint& to);

}  // namespace lidard::test
