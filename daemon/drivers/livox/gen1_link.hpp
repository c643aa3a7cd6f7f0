#pragma once

#include "daemon/drivers/livox/control_handlers.hpp"
#include "daemon/drivers/livox/gen1_session.hpp"
#include "daemon/drivers/livox/link.hpp"
#include "daemon/net/timer.hpp"

namespace lidard::livox {

class Gen1Link : public Link {
 public:
  Gen1Link(boost::asio::io_context& io, Receiver& receiver, const Plan& plan);

  bool can_serve(const Endpoint& commands, const Path& path) const override;
  void sighted(const Endpoint& commands, const Path& path) override;

  void leave() override;

  std::optional<LinkReport> report(const std::string& name) const override;
  Ipv4 address() const override { return session_.route().sensor; }
  bool is_searching() const override { return session_.state() == gen1::Session::State::searching; }
  bool is_closed() const override { return session_.state() == gen1::Session::State::closed; }

 protected:
  /// Applies an event to the session, then does what the session asks for.
  void step(const std::function<void(Nanos)>& event);
  void send(const gen1::ControlFrame& frame) const;
  const gen1::Session& session() const { return session_; }
  LinkReport own_report() const;

  // For a Hub, which has more to say than a Session does.
  virtual Nanos last_data() const { return plan_.binding.vitals->last_arrival; }
  virtual void overhear(const gen1::ControlFrame& /*frame*/, Nanos /*now*/) {}
  /// Returns when it should next be called.
  virtual Nanos speak(Nanos /*now*/) { return never; }

 private:
  void change(const Settings& settings) override;
  void log_change(gen1::Session::State before);

  ControlSocket control_;
  gen1::Session::Ports ports_;
  gen1::Session session_;
  Timer timer_;
  bool sampling_logged_ = false;
  std::optional<gen1::WorkState> logged_work_state_;
  bool unanswered_logged_ = false;
};

}  // namespace lidard::livox
