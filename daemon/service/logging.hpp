#pragma once

namespace lidard {

/// Sends the log to stderr: with times for a daemon, and plain for a command that soon ends.
void start_logging(bool with_times);

}  // namespace lidard
