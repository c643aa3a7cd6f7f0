#pragma once

#include "daemon/drivers/livox/control_handlers.hpp"
#include "daemon/drivers/livox/gen2_session.hpp"
#include "daemon/drivers/livox/link.hpp"
#include "daemon/net/timer.hpp"

namespace lidard::livox {

/// Its sockets are for one unit at one address, so that all units can have the same ports.
class Gen2Link final : public Link {
 public:
  Gen2Link(boost::asio::io_context& io, Receiver& receiver, const Plan& plan);

  bool can_serve(const Endpoint& commands, const Path& path) const override;
  void sighted(const Endpoint& commands, const Path& path) override;

  void leave() override;

  std::optional<LinkReport> report(const std::string& name) const override;
  Ipv4 address() const override { return plan_.unit.commands.address; }
  bool is_searching() const override { return session_.state() == gen2::Session::State::searching; }
  bool is_closed() const override { return session_.state() == gen2::Session::State::closed; }

 private:
  void change(const Settings& settings) override;
  void step(const std::function<void(Nanos)>& event);
  void log_change(gen2::Session::State before);

  ControlSocket control_;
  gen2::Session::Ports ports_;
  gen2::Session session_;
  Timer timer_;
  bool is_attached_ = false;
  bool has_pps_wire_ = false;  ///< As far as anything has shown.
};

}  // namespace lidard::livox
