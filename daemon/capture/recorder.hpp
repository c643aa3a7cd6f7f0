#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

// GCC 16 wrongly sees an overrun in the queue's destructor.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#include <boost/lockfree/spsc_queue.hpp>
#pragma GCC diagnostic pop

#include "daemon/capture/recording.hpp"
#include "daemon/log/problem_log.hpp"

namespace lidard {

/// Takes datagrams from the thread that receives them to a Recording, on a thread of its own. A
/// slow or full disk costs only recorded data.
class Recorder {
 public:
  /// `replayed` is empty for live data. Only a replay waits for the disk.
  explicit Recorder(std::string replayed) : replayed_(std::move(replayed)) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { stop(); }

  /// For the control thread. Throws, with nothing changed, if it cannot record there.
  void follow(const RecordPlan& plan);
  void look(std::vector<Problem>& problems, Nanos now);

  /// For any thread: the sensors of the datagrams from now on.
  void describe(const StoredUnits& units);

  /// For one thread.
  void push(const UdpPacket& packet, Nanos utc);

 private:
  struct Item {
    Nanos utc;
    Endpoint from, to;
    std::uint16_t size;
    std::array<std::uint8_t, max_datagram_bytes> bytes;
  };
  struct Change {
    std::uint64_t from_datagram;
    StoredUnits units;
    std::optional<std::unique_ptr<Recording>> recording;  ///< Null ends the recording.
  };

  void stop();
  void run();
  void write_until(std::uint64_t count);
  void attempt(const std::function<void()>& step);

  std::string replayed_;
  RecordPlan plan_;
  std::uint64_t reported_drops_ = 0;
  Nanos last_drop_ = -24h;

  std::atomic<bool> is_on_ = false;
  std::unique_ptr<boost::lockfree::spsc_queue<Item>> queue_;
  std::atomic<std::uint64_t> pushed_ = 0, dropped_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  StoredUnits units_;
  std::deque<Change> changes_;
  std::string failure_;
  bool has_thread_ = false, stopping_ = false;

  // Of the writing thread.
  std::unique_ptr<Recording> recording_;
  std::uint64_t taken_ = 0;
  Nanos retry_at_{};
  std::thread thread_;
};

}  // namespace lidard
