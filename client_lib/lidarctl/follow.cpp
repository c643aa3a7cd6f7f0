#include <fmt/core.h>

#include "client_lib/cli/stop_signal.hpp"
#include "client_lib/lidarctl/commands.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

std::string explain_wait(Status status, const Reader& reader, const Target& target) {
  if (status == Status::timeout) {
    return fmt::format("stream {} is silent", quote(reader.stream()));
  }
  std::string others;
  for (const lidard_stream_info& info : list_streams(target.instance, target.trusted_uid)) {
    others += fmt::format("{}{}", others.empty() ? "; there is " : ", ", info.name);
  }
  return fmt::format("no running lidard of instance {} has {}{}", quote(target.instance),
                     reader.stream().empty() ? "a point stream" : quote(reader.stream()), others);
}

}  // namespace

void follow(const Target& target, const std::function<void(const Frame&)>& use,
            const std::function<void(const std::string&)>& waiting) {
  Reader reader(target.stream, target.instance, target.trusted_uid);
  const StopSignal stop(1);
  Frame frame;
  Status explained = Status::ok;
  Nanos waiting_since = steady_now();
  for (std::uint64_t count = 0;
       (target.frames == 0 || count < target.frames) && !stop.requested();) {
    const Status status = reader.read(frame, 250ms);
    if (status == Status::ok) {
      use(frame);
      ++count;
      explained = status;
      waiting_since = steady_now();
      continue;
    }
    const double waited_s = to_seconds(steady_now() - waiting_since);
    if (target.timeout_s > 0 && waited_s >= target.timeout_s) {
      throw std::runtime_error(fmt::format("no frame for {} s: {}", target.timeout_s,
                                           explain_wait(status, reader, target)));
    }
    if (waiting && waited_s >= 1) {
      waiting(explain_wait(status, reader, target));
    } else if (waited_s >= 1 && status != explained) {
      fmt::print(stderr, "lidarctl: waiting: {}\n", explain_wait(status, reader, target));
      explained = status;
    }
  }
}

}  // namespace lidard
