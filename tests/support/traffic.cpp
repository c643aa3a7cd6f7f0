#include "tests/support/traffic.hpp"

#include <thread>

#include "daemon/capture/capture.hpp"
#include "daemon/capture/capture_writer.hpp"
#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"
#include "daemon/net/udp_socket.hpp"
#include "daemon/sim/wired_unit.hpp"

namespace lidard::test {

Traffic simulate(sim::UnitPlan plan, Nanos duration) {
  plan.send_to = Endpoint{};
  Traffic traffic;
  sim::WiredUnit(plan).run_until(duration, [&](Nanos when, const sim::Emission& emission) {
    traffic.push_back({when, emission.bytes});
  });
  return traffic;
}

std::optional<Reject> reject_of(ByteSpan datagram) {
  const Parsed parsed = parse_datagram(datagram, {});
  return parsed ? std::nullopt : std::optional(parsed.error());
}

Traffic without_imu(Traffic traffic) {
  std::erase_if(traffic, [](const Sent& sent) { return sent.is_imu(); });
  return traffic;
}

Traffic exact_traffic(std::uint8_t data_type, std::size_t count, Nanos first_stamp,
                      sim::Optics optics) {
  sim::Scanner scanner(model_named(data_type < 2 ? "Mid-40" : "Avia"), optics, data_type);
  Traffic traffic;
  for (Nanos time{}; traffic.size() < count; time += scanner.duration(data_type)) {
    traffic.push_back(
        {time + scanner.duration(data_type),
         scanner.points({.data_type = data_type, .stamp = first_stamp + time}, time)});
  }
  return traffic;
}

Traffic scattered_traffic(std::size_t count, double reach_m, double empty_share) {
  std::mt19937 random(count);
  Traffic traffic = exact_traffic(2, count);
  for (Sent& sent : traffic) {
    sent.bytes.resize(gen1::data_header_bytes);
    for (int record = 0; record < 96; ++record) {
      const auto reach_mm = std::bernoulli_distribution(empty_share)(random)
                                ? 0
                                : static_cast<std::int32_t>(reach_m * 1000);
      std::uniform_int_distribution mm(-reach_mm, reach_mm);
      append(sent.bytes, std::array{mm(random), mm(random), mm(random)},
             static_cast<std::uint16_t>(random()));
    }
  }
  return traffic;
}

Traffic read_traffic(const std::string& path) {
  Capture capture({path});
  Traffic traffic;
  while (const auto record = capture.next()) {
    traffic.push_back({record->arrival.steady,
                       Bytes(record->packet.payload.begin(), record->packet.payload.end())});
  }
  return traffic;
}

void write_traffic(const std::string& path, const Traffic& traffic, Ipv4 from) {
  CaptureWriter file(path);
  for (const Sent& sent : traffic) {
    file.write(1'700'000'000s + sent.time, {{from, 60001}, {{{127, 0, 0, 1}}, 56001}, sent.bytes});
  }
  file.flush();
}

void send_traffic(const Traffic& traffic, Ipv4 from, const Endpoint& to) {
  const UdpSocket socket({from});
  auto start = std::chrono::steady_clock::now();
  for (const Sent& sent : traffic) {
    // After a stall the rest is put off, not sent in a burst that a small socket buffer would drop.
    start = std::max(start, std::chrono::steady_clock::now() - sent.time - 2ms);
    std::this_thread::sleep_until(start + sent.time);
    socket.send(sent.bytes, to);
  }
}

}  // namespace lidard::test
