#include "daemon/sim/simulation.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>

#include "daemon/capture/capture_writer.hpp"
#include "daemon/net/udp_socket.hpp"

namespace lidard::sim {
namespace {

/// As real units use them, by Emission::Kind.
constexpr std::array<std::uint16_t, 3> source_ports{gen1::command_port, 60001, 60003};

std::vector<UdpSocket> open_sockets(const std::vector<UnitPlan>& plans) {
  std::vector<UdpSocket> sockets;
  for (const UnitPlan& plan : plans) {
    sockets.emplace_back(Endpoint{plan.address, gen1::command_port})
        .set_option(SOL_SOCKET, SO_BROADCAST, 1);
    sockets.emplace_back(Endpoint{plan.address});
    sockets.emplace_back(Endpoint{plan.address});
  }
  return sockets;
}

Nanos next_due(const std::vector<WiredUnit>& units) {
  return std::ranges::min_element(units, {}, &WiredUnit::next_due)->next_due();
}

}  // namespace

std::vector<UnitPlan> multiply(const UnitPlan& first, int count) {
  const int heads = first.model->name == "Mid-100" ? 3 : 1;
  if (first.address.octets[3] + count * heads > 255) {
    throw std::invalid_argument("that many units do not fit after " + to_string(first.address));
  }
  std::vector<UnitPlan> plans;
  for (int i = 0; i < count * heads; ++i) {
    UnitPlan& plan = plans.emplace_back(first);
    plan.address.octets[3] += static_cast<std::uint8_t>(i);
    plan.seed += i;
    plan.head_start += i * 38'090us;
    if (count > 1) {
      plan.serial.replace(12, 2, fmt::format("{:02}", i / heads + 1));
    }
    if (heads > 1) {
      plan.serial.back() = static_cast<char>('1' + i % heads);
      plan.optics.yaw_deg = 30.0 * (1 - i % heads);
    }
  }
  return plans;
}

std::vector<WiredUnit> run_live(const std::vector<UnitPlan>& plans, Nanos duration,
                                const std::function<bool()>& keep_going) {
  const std::vector<UdpSocket> sockets = open_sockets(plans);
  ::prctl(PR_SET_TIMERSLACK, 1000);  // In ns. The default of 50 µs would send datagrams in pairs.
  const Nanos start = steady_now();
  const Nanos utc_at_start = utc_now();
  std::vector<WiredUnit> units;
  std::vector<pollfd> polled;
  for (UnitPlan plan : plans) {
    plan.clock.utc_at_start = utc_at_start;
    polled.push_back({sockets[3 * units.size()].fd(), POLLIN, 0});
    units.emplace_back(plan);
  }
  // On a machine too slow for the data rate, time slips rather than commands going unanswered.
  for (Nanos now{}; now < duration && keep_going();) {
    now = std::min({steady_now() - start, now + 20ms, duration});
    for (std::size_t i = 0; i < units.size(); ++i) {
      units[i].run_until(now, [&](Nanos, const Emission& emission) {
        sockets[3 * i + static_cast<std::size_t>(emission.kind)].send(emission.bytes, emission.to);
      });
      if (const auto request = polled[i].revents != 0 ? sockets[3 * i].receive() : std::nullopt) {
        units[i].receive(request->from, request->bytes, now);
      }
    }
    const Nanos wake = std::min({next_due(units), now + 20ms, duration});
    const timespec timeout = to_timespec(std::max(0ns, wake - (steady_now() - start)));
    ::ppoll(polled.data(), polled.size(), &timeout, nullptr);
  }
  return units;
}

std::vector<WiredUnit> write_capture(const std::vector<UnitPlan>& plans, Nanos duration,
                                     const std::string& path,
                                     const std::function<bool()>& keep_going) {
  CaptureWriter file(path);
  std::vector<WiredUnit> units(plans.begin(), plans.end());
  for (Nanos now = next_due(units); now <= duration && keep_going(); now = next_due(units)) {
    for (std::size_t i = 0; i < units.size(); ++i) {
      units[i].run_until(now, [&](Nanos when, const Emission& emission) {
        const Endpoint from{plans[i].address,
                            source_ports.at(static_cast<std::size_t>(emission.kind))};
        file.write(plans[i].clock.utc_at_start + when, {from, emission.to, emission.bytes});
      });
    }
  }
  file.flush();
  return units;
}

}  // namespace lidard::sim
