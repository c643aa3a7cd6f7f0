#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace lidard {

/// Sends the log to the journal if stderr leads there, and else to stderr: with times for a
/// daemon, and plain for a command that soon ends.
void start_logging(bool with_times);

enum class Severity { info, warning, error };

/// Whom a message is about. In the journal these are the fields SENSOR, STREAM and SERIAL.
struct Subject {
  std::string sensor;  ///< Empty for the daemon itself.
  std::string serial;
  std::string stream = sensor;
};

void log(Severity severity, const Subject& subject, const std::string& message);

/// While it lives, a thread of its own writes the log, so that a reader that stalls holds up
/// nobody. Entries that find its queue full are left out, and counted.
class BackgroundLog {
 public:
  BackgroundLog();
  BackgroundLog(const BackgroundLog&) = delete;
  BackgroundLog& operator=(const BackgroundLog&) = delete;

  /// Waits until all is written. No other thread may be logging.
  ~BackgroundLog();

  /// Whether it has taken seconds for one entry, or has left some out since it last caught up.
  bool is_stalled() const;

 private:
  class Sink;

  std::shared_ptr<Sink> sink_;
};

}  // namespace lidard
