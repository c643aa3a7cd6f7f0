#pragma once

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

}  // namespace lidard
