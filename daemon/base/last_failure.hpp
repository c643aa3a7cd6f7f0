#pragma once

#include <exception>
#include <optional>
#include <string>

#include "daemon/base/shared.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard {

/// The last error of a part that goes on after errors, for the status. For any thread.
class LastFailure {
 public:
  void note(const std::string& text) { last_.set({text, steady_now()}); }

  /// Runs the step, and notes what it throws. False if it threw.
  template <class Step>
  bool guard(const Step& step) {
    try {
      step();
      return true;
    } catch (const std::exception& error) {
      note(error.what());
    } catch (...) {  // A device's driver may throw anything.
      note("an unknown exception");
    }
    return false;
  }

  /// Nothing if there has been none for 10 s.
  std::optional<std::string> recent(Nanos now) const {
    const Entry last = last_.get();
    return now - last.time < 10s ? std::optional(last.text) : std::nullopt;
  }

 private:
  struct Entry {
    std::string text;
    Nanos time = -24h;
  };

  Shared<Entry> last_;
};

}  // namespace lidard
