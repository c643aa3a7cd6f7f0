#pragma once

#include <mutex>
#include <thread>

#include "daemon/net/data_socket.hpp"
#include "daemon/net/poller.hpp"

namespace lidard {

/// Sockets that feed the same sensors. Once added, only the receive thread may touch it.
struct Inlet {
  std::shared_ptr<DataSocket> data;
  std::shared_ptr<DataSocket> imu;  ///< Null if IMU samples come to the same port.
  Senders senders;

  std::uint16_t imu_port() const { return imu ? imu->port() : data->port(); }

  /// For any thread: has the sockets that are bound to a multicast group join it.
  void join(Ipv4 host, std::optional<Ipv4> source = {}) const {
    for (const DataSocket* each : {data.get(), imu ? imu.get() : data.get()}) {
      if (each->local().address.is_multicast()) {
        each->socket().join(host, source);
      }
    }
  }
};

/// The receive thread. Waking for each datagram would be most of its cost, so it lets datagrams
/// queue and drains them together. It follows a socket's readiness only while the socket is idle
/// or a frame is about to close, and an IMU's while its samples have a reader. Asio cannot do that:
/// its reactor wakes at each arrival.
class Receiver {
 public:
  Receiver();
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver() { stop(); }

  /// Drains the sockets, finishes their feeds, and ends the thread.
  void stop();

  void add(std::shared_ptr<Inlet> inlet);
  /// Finishes its feeds, too.
  void remove(std::shared_ptr<Inlet> inlet);

  /// Runs `task` on the receive thread, which then drains every inlet.
  void post(std::move_only_function<void()> task);
  void drain_all() {
    post([] {});
  }

  /// What the thread has caught. It goes on, and the feeds that were at work begin a new epoch.
  const LastFailure& failure() const { return failure_; }

 private:
  struct Served {
    std::shared_ptr<Inlet> inlet;
    Nanos drained_at{};
    Nanos last_data{};
    Nanos max_interval{};  ///< Between drains, for its buffer's sake.
    Nanos next_look{};     ///< At that, and at whether its IMU samples have readers.
    WakeRequest wake;
    bool imu_has_readers = false;
    bool followed = false;
    bool imu_followed = false;
  };

  void run();
  void run_once();
  void run_tasks();
  Nanos prepare_wait();
  void serve(Served& served, bool data_ready, bool imu_ready, Arrival now);
  void follow(Served& served, bool data, bool imu);
  void retire(Served& served);
  static Nanos drain_interval(const Served& served);
  static Nanos next_drain(const Served& served);

  LastFailure failure_;
  Descriptor wake_;
  std::mutex mutex_;
  std::vector<std::move_only_function<void()>> tasks_;

  // Of the receive thread.
  std::vector<Served> served_;
  Poller poller_;
  std::unique_ptr<ReceiveBuffers> buffers_ = std::make_unique<ReceiveBuffers>();
  bool stopping_ = false;

  std::thread thread_;
};

}  // namespace lidard
