#include "daemon/service/listener.hpp"

#include <spdlog/spdlog.h>
#include <boost/asio/post.hpp>

#include "daemon/net/interfaces.hpp"

namespace lidard {

Listener::Listener(const SourceContext& context, Router& router, const Endpoint& points,
                   const Config& config, const Listener* old)
    : context_(context),
      router_(router),
      host_(config.address),
      inlet_(std::make_shared<Inlet>(open(points, old),
                                     config.listen_imu ? open(*config.listen_imu, old) : nullptr,
                                     Senders(router.unowned()))) {}

/// A group's socket is always new, so that it is a member only where the new config says.
std::shared_ptr<DataSocket> Listener::open(const Endpoint& place, const Listener* old) {
  const DataSocket* same_port = nullptr;
  if (old) {
    for (const std::shared_ptr<DataSocket>& socket : {old->inlet_->data, old->inlet_->imu}) {
      if (socket && socket->local() == place && !place.address.is_multicast()) {
        return socket;
      }
      same_port = socket && socket->port() == place.port ? socket.get() : same_port;
    }
  }
  return std::make_shared<DataSocket>(place, same_port);
}

void Listener::start() {
  is_listening_ = std::make_shared<bool>();
  // Making rings takes time, so the receive thread keeps a new sensor's data and asks this one.
  const auto ask = [this, &io = context_.io, alive = std::weak_ptr(is_listening_)](
                       const UnitFacts& unit) -> std::optional<std::shared_ptr<SensorFeed>> {
    boost::asio::post(io, [this, alive, unit] {
      if (!alive.expired()) {
        context_.receiver.post([inlet = inlet_, unit, feed = router_.admit_sender(unit)] {
          inlet->senders.answer(unit.sender, feed, steady_now());
        });
      }
    });
    return std::nullopt;
  };
  inlet_->senders = Senders(router_.unowned(), ask, router_.tap());
  std::vector<Problem> reported_later;
  look(reported_later, steady_now());
  context_.receiver.add(inlet_);
  spdlog::info("listening on {}", to_string(inlet_->data->local()));
}

void Listener::leave(std::function<void()> done) {
  is_listening_.reset();
  context_.receiver.remove(inlet_);
  done();
}

std::string Listener::explain_absence(const SensorConfig& sensor) const {
  return explain_no_data(sensor, inlet_->data->local());
}

void Listener::join_groups() const {
  if (!host_.is_any()) {
    inlet_->join(host_);
    return;
  }
  for (const InterfaceAddress& each : interface_addresses()) {
    inlet_->join(each.subnet.address);
  }
}

/// It joins again and again, since an interface may come later.
void Listener::look(std::vector<Problem>& problems, Nanos now) {
  if (inlet_->data->local().address.is_multicast() && now >= next_join_) {
    next_join_ = now + 900ms;
    join_failure_.clear();
    try {
      join_groups();
    } catch (const std::runtime_error& error) {
      join_failure_ = error.what();
    }
  }
  if (!join_failure_.empty()) {
    problems.push_back({"group not joined", Severity::error, join_failure_});
  }
}

}  // namespace lidard
