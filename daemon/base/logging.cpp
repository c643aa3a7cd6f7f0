#include "daemon/base/logging.hpp"

#include <spdlog/details/log_msg_buffer.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <syslog.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include <csignal>
#include <utility>

#include "daemon/base/worker.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

/// Of the message that this thread is logging. spdlog's messages have no room for fields.
thread_local const Subject* current_subject = nullptr;

class JournalSink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    constexpr std::array priorities{LOG_DEBUG, LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERR, LOG_CRIT};
    std::vector<std::string> fields{fmt::format("MESSAGE={}", message.payload),
                                    fmt::format("PRIORITY={}", priorities.at(message.level)),
                                    "SYSLOG_IDENTIFIER=lidard"};
    if (current_subject && !current_subject->sensor.empty()) {
      fields.push_back("SENSOR=" + current_subject->sensor);
    }
    if (current_subject && !current_subject->stream.empty()) {
      fields.push_back("STREAM=" + current_subject->stream);
    }
    if (current_subject && !current_subject->serial.empty()) {
      fields.push_back("SERIAL=" + current_subject->serial);
    }
    std::vector<iovec> vectors;
    vectors.reserve(fields.size());
    for (std::string& field : fields) {
      vectors.push_back({field.data(), field.size()});
    }
    ::sd_journal_sendv(vectors.data(), static_cast<int>(vectors.size()));
  }

  void flush_() override {}
};

/// The test that systemd.exec(5) describes; the variable alone may be inherited.
bool stderr_is_journal() {
  const char* stream = ::secure_getenv("JOURNAL_STREAM");
  struct stat file{};
  return stream != nullptr && ::fstat(STDERR_FILENO, &file) == 0 &&
         stream == fmt::format("{}:{}", file.st_dev, file.st_ino);
}

}  // namespace

void start_logging(bool with_times) {
  std::signal(SIGPIPE, SIG_IGN);  // Losing the log's reader must not end the streams.
  spdlog::set_default_logger(stderr_is_journal()
                                 ? spdlog::synchronous_factory::create<JournalSink>("lidard")
                                 : spdlog::stderr_color_mt("lidard"));
  spdlog::set_pattern(with_times ? "%H:%M:%S.%e %^%l%$: %v" : "%^%l%$: %v");
}

void log(Severity severity, const Subject& subject, const std::string& message) {
  constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  current_subject = &subject;
  spdlog::log(levels.at(std::to_underlying(severity)), "{}{}{}", subject.stream,
              subject.stream.empty() ? "" : ": ", one_line(message));
  current_subject = nullptr;
}

class BackgroundLog::Sink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit Sink(spdlog::sink_ptr direct) : direct_(std::move(direct)) {}

  const spdlog::sink_ptr& direct() const { return direct_; }
  bool is_stalled() const { return left_out_ > 0 || steady_now() - writing_since_.load() > 2s; }

 private:
  static constexpr std::size_t max_waiting = 4096;

  void sink_it_(const spdlog::details::log_msg& message) override {
    if (worker_.waiting() >= max_waiting) {
      ++left_out_;
      return;
    }
    worker_.post([this, copy = spdlog::details::log_msg_buffer(message),
                  subject = current_subject ? *current_subject : Subject{}] {
      write(copy, &subject);
      if (left_out_ > 0 && worker_.waiting() == 1) {
        const std::string text = fmt::format(
            "left out {} entries, because nothing was reading the log", left_out_.exchange(0));
        write({copy.logger_name, spdlog::level::warn, text}, nullptr);
      }
    });
  }

  void flush_() override {}

  void write(const spdlog::details::log_msg& message, const Subject* subject) {
    current_subject = subject;
    writing_since_ = steady_now();
    direct_->log(message);
    writing_since_ = never;
  }

  spdlog::sink_ptr direct_;
  std::atomic<std::uint64_t> left_out_ = 0;
  std::atomic<Nanos> writing_since_{never};
  LastFailure failure_;  ///< A write that fails leaves `writing_since_` set, which reports it.
  Worker worker_{"log", failure_};
};

BackgroundLog::BackgroundLog()
    : sink_(std::make_shared<Sink>(spdlog::default_logger()->sinks().front())) {
  spdlog::default_logger()->sinks().front() = sink_;
}

BackgroundLog::~BackgroundLog() { spdlog::default_logger()->sinks().front() = sink_->direct(); }

bool BackgroundLog::is_stalled() const { return sink_->is_stalled(); }

}  // namespace lidard
