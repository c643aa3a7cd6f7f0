#pragma once

#include <cstdint>
#include <functional>
#include <lidard/client.hpp>
#include <string>

#include "client_lib/export/formats.hpp"

namespace lidard {

/// Which stream a command reads, and for how long.
struct Target {
  std::string instance;
  std::string stream;
  std::uint32_t trusted_uid = 0;
  std::uint64_t frames = 0;  ///< 0 for no end.
  double timeout_s = 0;      ///< The longest wait for a frame; 0 for no limit.
};

/// Passes frames to `use` until there have been enough or the user interrupts, and says on stderr
/// what it is waiting for. With `waiting`, it says so to that instead. Throws when the timeout
/// passes.
void follow(const Target& target, const std::function<void(const Frame&)>& use,
            const std::function<void(const std::string&)>& waiting = nullptr);

enum class StatusFormat { table, json, prometheus };

/// Each returns the exit status.
int list(const Target& target);
int status(const Target& target, StatusFormat format);
int level(const Target& target);
int watch(const Target& target, bool json);
int camera(const Target& target, const std::string& name, double latency_ms);
int watch_live(const Target& target);
int save(const Target& target, const std::string& out, Colouring colouring);

}  // namespace lidard
