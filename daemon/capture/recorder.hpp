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

#include "daemon/assembly/vitals.hpp"
#include "daemon/base/problem_log.hpp"
#include "daemon/capture/recording.hpp"

namespace lidard {

/// What became of the datagrams that were to be recorded, over the life of the process.
struct RecordingTotals {
  std::atomic<std::uint64_t> written = 0, missing = 0;
  Shared<std::string> cause;  ///< Of the last that are missing.

  /// Says how much is missing and why.
  std::string describe() const;
};

/// Takes datagrams from the thread that receives them to a Recording, on a thread of its own. A
/// slow or full disk costs only recorded data.
class Recorder {
 public:
  /// For a replay it waits for the disk, and gives up at the first failure.
  Recorder(RecordingTotals& totals, bool is_replay) : totals_(totals), is_replay_(is_replay) {}

  /// For any thread, before the first plan with a path: takes the queue's memory and the thread.
  void prepare();

  // For the control thread. If it cannot record there, `look` says so, and it tries again.
  void follow(const RecordPlan& plan);
  void look(std::vector<Problem>& problems, Nanos now);

  /// For any thread: the sensors of the datagrams from now on.
  void describe(const StoredUnits& units);

  /// For one thread. Throws if it has given up.
  void push(const UdpPacket& packet, Nanos utc);

 private:
  /// In the queue, the payload follows this.
  struct Item {
    Nanos utc;
    Endpoint from, to;
    std::uint32_t size;
  };

  struct Change {
    std::uint64_t from_datagram;
    StoredUnits units;
    std::optional<std::unique_ptr<Recording>> recording;  ///< Null ends the recording.
  };

  void run(const std::stop_token& stop);
  void write_pending();
  void write_until(std::uint64_t count);
  void note_failure(const std::string& text);
  void attempt(const std::function<void()>& step);

  RecordingTotals& totals_;
  bool is_replay_;
  RecordPlan plan_;
  std::uint64_t reported_drops_ = 0;
  Nanos last_drop_ = -24h;

  std::atomic<bool> is_on_ = false;
  std::unique_ptr<boost::lockfree::spsc_queue<std::uint8_t>> queue_;
  std::atomic<std::uint64_t> pushed_ = 0, dropped_ = 0;

  std::atomic<bool> is_full_ = false;  ///< A replay is waiting for room.

  std::mutex mutex_;
  std::condition_variable_any wake_;
  StoredUnits units_;
  std::deque<Change> changes_;
  std::string failure_;
  bool has_thread_ = false;

  // Of the writing thread.
  std::unique_ptr<Recording> recording_;
  std::uint64_t taken_ = 0;
  std::uint64_t counted_drops_ = 0;
  Nanos retry_at_{};
  Bytes payload_;
  std::jthread thread_;  ///< It writes all that is queued before it ends.
};

}  // namespace lidard
