#include "daemon/service/logging.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>

namespace lidard {

void start_logging(bool with_times) {
  std::signal(SIGPIPE, SIG_IGN);  // Losing the log's reader must not end the streams.
  spdlog::set_default_logger(spdlog::stderr_color_mt("lidard"));
  spdlog::set_pattern(with_times ? "%H:%M:%S.%e %^%l%$: %v" : "%^%l%$: %v");
}

}  // namespace lidard
