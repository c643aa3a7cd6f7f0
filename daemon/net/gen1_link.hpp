#pragma once

#include "daemon/health/health.hpp"
#include "daemon/livox/gen1_session.hpp"
#include "daemon/net/control_socket.hpp"
#include "daemon/net/receiver.hpp"
#include "daemon/net/timer.hpp"

namespace lidard {

/// A Gen1 session with its sockets and its timer. It belongs to the thread that runs `io`.
class Gen1Link {
 public:
  struct Plan {
    std::string name;
    gen1::Announcement unit;
    gen1::Settings settings;
    Ipv4 bind_address;
    std::shared_ptr<Vitals> vitals;
    /// Called whenever the unit connects or wakes. Null ends the link.
    std::function<std::shared_ptr<SensorFeed>(Ipv4)> get_feed;
    std::function<void(const gen1::Extrinsics&)> pose_read;
    /// Called when the session becomes searching or closed. Must not destroy the link.
    std::function<void()> at_rest;
  };

  Gen1Link(boost::asio::io_context& io, Receiver& receiver, Plan plan);
  Gen1Link(const Gen1Link&) = delete;
  Gen1Link& operator=(const Gen1Link&) = delete;
  ~Gen1Link();

  void announced(gen1::Session::Route route);
  void change(const gen1::Settings& settings);
  void leave();

  LinkReport report() const;
  const gen1::Session& session() const { return session_; }
  const gen1::Announcement& unit() const { return plan_.unit; }
  const std::shared_ptr<Vitals>& vitals() const { return plan_.vitals; }
  bool has_connected() const { return has_connected_; }

 private:
  template <class Event>
  void step(const Event& event);
  bool attach_feed();
  void log_change(gen1::Session::State before);

  Receiver& receiver_;
  Plan plan_;
  const Model* model_;
  std::shared_ptr<Inlet> inlet_;
  ControlSocket control_;
  gen1::Session::Ports ports_;
  gen1::Session session_;
  Timer timer_;
  bool has_connected_ = false;
  bool sampling_logged_ = false;
  std::optional<gen1::WorkState> logged_work_state_;
  bool unanswered_logged_ = false;
};

}  // namespace lidard
