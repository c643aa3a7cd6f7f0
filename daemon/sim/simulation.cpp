#include "daemon/sim/simulation.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <deque>
#include <ranges>
#include <utility>

#include "daemon/capture/capture_writer.hpp"
#include "daemon/net/udp_socket.hpp"

namespace lidard::sim {
namespace {

/// As real units use them.
std::uint16_t source_port(const UnitPlan& plan, Emission::Kind kind) {
  const gen2::UnitPorts ports = gen2::ports_of(plan.model);
  using Ports = std::array<std::uint16_t, 5>;
  return (plan.model->generation == Generation::first
              ? Ports{gen1::command_port, 60001, 60003}
              : Ports{ports.commands, ports.points, ports.imu, gen2::discovery_port, ports.push})
      .at(std::to_underlying(kind));
}

/// One unit's.
class Sockets {
 public:
  explicit Sockets(const UnitPlan& plan) : plan_(plan) {
    listening_.push_back(&open(Emission::Kind::control));
    if (plan.model->generation == Generation::second) {
      listening_.push_back(&open(Emission::Kind::discovery));
      if (!plan.address.is_loopback()) {
        broadcast_.emplace().set_option(SOL_SOCKET, SO_REUSEADDR, 1);
        broadcast_->bind({{{255, 255, 255, 255}}, gen2::discovery_port});
        listening_.push_back(&*broadcast_);
      }
    }
  }
  Sockets(const Sockets&) = delete;
  Sockets& operator=(const Sockets&) = delete;

  const std::vector<const UdpSocket*>& listening() const { return listening_; }

  void send(const Emission& emission) {
    if (emission.to.port != 0) {
      open(emission.kind).send(emission.bytes, emission.to);
    }
  }

 private:
  const UdpSocket& open(Emission::Kind kind) {
    const std::uint16_t port = source_port(plan_, kind);
    const auto [place, is_new] = by_port_.try_emplace(port);
    if (is_new) {
      place->second.set_option(SOL_SOCKET, SO_BROADCAST, 1);
      // A host on the same machine may have the discovery port on the wildcard address.
      place->second.set_option(SOL_SOCKET, SO_REUSEADDR, port == gen2::discovery_port ? 1 : 0);
      // No host looks at a Gen1 unit's data ports, and another program may have them.
      const bool is_free =
          plan_.model->generation == Generation::first && kind != Emission::Kind::control;

      place->second.bind({plan_.address, is_free ? std::uint16_t{0} : port});
      place->second.set_option(IPPROTO_IP, IP_MULTICAST_IF, std::bit_cast<int>(plan_.address));
    }
    return place->second;
  }

  const UnitPlan& plan_;
  std::map<std::uint16_t, UdpSocket> by_port_;
  std::optional<UdpSocket> broadcast_;
  std::vector<const UdpSocket*> listening_;
};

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

UnitPlan make_hub(const UnitPlan& plan, const std::vector<const LivoxModel*>& models) {
  UnitPlan hub = plan;
  hub.serial.back() = '0';
  const auto lidars = std::make_shared<std::vector<UnitPlan>>();
  hub.lidars = lidars;
  for (std::uint8_t slot = 1; const LivoxModel* model : models) {
    UnitPlan first = plan;
    first.model = model;
    first.slot = slot;
    first.seed += 3UL * slot;
    first.serial.replace(12, 3, fmt::format("{:02}1", slot++));
    std::ranges::copy(multiply(first, 1), std::back_inserter(*lidars));
  }
  return hub;
}

std::vector<WiredUnit> run_live(const std::vector<UnitPlan>& plans, Nanos duration,
                                const std::function<bool()>& keep_going) {
  std::deque<Sockets> sockets;
  for (const UnitPlan& plan : plans) {
    sockets.emplace_back(plan);
  }
  ::prctl(PR_SET_TIMERSLACK, 1000);  // In ns. The default of 50 µs would send datagrams in pairs.
  const Nanos start = steady_now();
  const Nanos utc_at_start = utc_now();
  std::vector<WiredUnit> units;
  std::vector<pollfd> polled;
  for (UnitPlan plan : plans) {
    plan.clock.utc_at_start = utc_at_start;

    for (const UdpSocket* socket : sockets[units.size()].listening()) {
      polled.push_back({socket->fd(), POLLIN, 0});
    }
    units.emplace_back(plan);
  }
  // On a machine too slow for the data rate, time slips rather than commands going unanswered.
  for (Nanos now{}; now < duration && keep_going();) {
    now = std::min({steady_now() - start, now + 20ms, duration});
    auto ready = polled.begin();
    for (const auto& [unit, own] : std::views::zip(units, sockets)) {
      unit.run_until(now, [&](Nanos, const Emission& emission) { own.send(emission); });
      for (const UdpSocket* socket : own.listening()) {
        if (const auto request = (ready++)->revents != 0 ? socket->receive() : std::nullopt) {
          unit.receive(request->from, request->bytes, now);
        }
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
    for (const auto& [unit, plan] : std::views::zip(units, plans)) {
      unit.run_until(now, [&](Nanos when, const Emission& emission) {
        const Endpoint from{plan.address, source_port(plan, emission.kind)};
        file.write(plan.clock.utc_at_start + when, {from, emission.to, emission.bytes});
      });
    }
  }
  file.flush();
  return units;
}

}  // namespace lidard::sim
