// The C++20 form of <lidard/client.h>. Errors are thrown; everything else is a Status.
#pragma once

#include <lidard/client.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <exception>
#include <lidard/frame.hpp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace lidard {

class Error : public std::runtime_error {
 public:
  Error() : std::runtime_error(lidard_last_error()) {}
};

enum class [[nodiscard]] Status {
  ok = LIDARD_OK,
  timeout = LIDARD_TIMEOUT,
  no_daemon = LIDARD_NO_DAEMON,
  torn = LIDARD_TORN,
  interrupted = LIDARD_INTERRUPTED
};

enum class Which { next = LIDARD_NEXT, latest = LIDARD_LATEST };

inline constexpr std::chrono::milliseconds forever = std::chrono::milliseconds::max();

/// A copy of a frame. Read into the same one again to reuse its memory.
class Frame : public FrameView {
 public:
  Frame() = default;
  Frame(Frame&& other) noexcept { std::swap(frame_, other.frame_); }
  Frame& operator=(Frame&& other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Frame() { lidard_frame_release(&frame_); }

 private:
  friend class Reader;
};

class Reader {
 public:
  /// Empty names mean the first point stream and the default instance.
  explicit Reader(const std::string& stream = {}, const std::string& instance = {},
                  std::uint32_t trusted_uid = 0) {
    const lidard_options options{stream.c_str(), instance.c_str(), trusted_uid};
    reader_.reset(lidard_open(&options));
    if (!reader_) {
      throw Error();
    }
  }

  std::string stream() const { return lidard_stream_name(reader_.get()); }

  /// See lidard_fd.
  int fd() {
    const int result = lidard_fd(reader_.get());
    if (result < 0) {
      throw Error();
    }
    return result;
  }

  Status read(Frame& frame, std::chrono::milliseconds timeout = forever,
              Which which = Which::next) {
    return checked(lidard_read(reader_.get(), static_cast<lidard_which>(which), to_ms(timeout),
                               &frame.frame_));
  }

  /// Calls `visit(FrameView)` on a frame in the ring. Its result holds only if the status is ok.
  template <class Visit>
  Status view(Visit visit, std::chrono::milliseconds timeout = forever, Which which = Which::next) {
    struct Call {
      Visit& visit;
      std::exception_ptr thrown;
    } call{visit, nullptr};
    const auto forward = [](const lidard_frame* frame, void* context) {
      Call& target = *static_cast<Call*>(context);
      try {
        target.visit(FrameView(*frame));
      } catch (...) {
        target.thrown = std::current_exception();
      }
    };
    const lidard_status status = lidard_view(reader_.get(), static_cast<lidard_which>(which),
                                             to_ms(timeout), forward, &call);
    if (call.thrown) {
      std::rethrow_exception(call.thrown);
    }
    return checked(status);
  }

 private:
  static int to_ms(std::chrono::milliseconds timeout) {
    return timeout.count() > INT_MAX ? LIDARD_FOREVER
                                     : static_cast<int>(std::max<std::int64_t>(timeout.count(), 0));
  }

  static Status checked(lidard_status status) {
    if (status == LIDARD_ERROR) {
      throw Error();
    }
    return static_cast<Status>(status);
  }

  std::unique_ptr<lidard_reader, void (*)(lidard_reader*)> reader_{nullptr, lidard_close};
};

struct HealthReport {
  std::string json;
  std::chrono::nanoseconds written;  ///< UTC. A running daemon writes once a second.

  /// The daemon has stopped answering, so nothing in the document can be relied on.
  bool is_stale() const {
    return std::chrono::system_clock::now().time_since_epoch() - written > std::chrono::seconds(3);
  }
};

/// Nothing if no daemon is running.
inline std::optional<HealthReport> read_health(const std::string& instance = {},
                                               std::uint32_t trusted_uid = 0) {
  const lidard_options options{nullptr, instance.c_str(), trusted_uid};
  lidard_frame frame{};
  const std::unique_ptr<lidard_frame, void (*)(lidard_frame*)> owner(&frame, lidard_frame_release);
  const lidard_status status = lidard_read_health(&options, &frame);
  if (status == LIDARD_ERROR) {
    throw Error();
  }
  if (status != LIDARD_OK) {
    return std::nullopt;
  }
  const auto bytes = FrameView(frame).section<std::uint8_t>("json");
  return HealthReport{{bytes.begin(), bytes.end()},
                      std::chrono::nanoseconds(frame.header->start_host_ns)};
}

inline std::vector<lidard_stream_info> list_streams(const std::string& instance = {},
                                                    std::uint32_t trusted_uid = 0) {
  const lidard_options options{nullptr, instance.c_str(), trusted_uid};
  std::vector<lidard_stream_info> streams(16);
  for (;;) {
    const int count = lidard_list(&options, streams.data(), streams.size());
    if (count < 0) {
      throw Error();
    }
    const bool complete = std::cmp_less_equal(count, streams.size());
    streams.resize(static_cast<std::size_t>(count));
    if (complete) {
      return streams;
    }
  }
}

}  // namespace lidard
