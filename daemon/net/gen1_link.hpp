#pragma once

#include "daemon/livox/gen1_session.hpp"
#include "daemon/net/control_socket.hpp"
#include "daemon/net/link.hpp"
#include "daemon/net/timer.hpp"

namespace lidard {

class Gen1Link final : public Link {
 public:
  Gen1Link(boost::asio::io_context& io, Receiver& receiver, Plan plan);

  void sighted(const Endpoint& commands, Ipv4 host) override;
  void change(const gen1::Settings& settings) override;
  void leave() override;

  LinkReport report() const override;
  Ipv4 address() const override { return session_.route().sensor; }
  bool is_searching() const override { return session_.state() == gen1::Session::State::searching; }
  bool is_closed() const override { return session_.state() == gen1::Session::State::closed; }

 private:
  template <class Event>
  void step(const Event& event);
  void log_change(gen1::Session::State before);

  ControlSocket control_;
  gen1::Session::Ports ports_;
  gen1::Session session_;
  Timer timer_;
  bool sampling_logged_ = false;
  std::optional<gen1::WorkState> logged_work_state_;
  bool unanswered_logged_ = false;
};

}  // namespace lidard
