#include "daemon/service/hang_marker.hpp"

#include <fstream>
#include <utility>

namespace lidard {

HangMarker::HangMarker(const char* folder) {
  if (folder) {
    path_ = std::filesystem::path(folder) / "device-hung";
    is_set_ = std::filesystem::exists(path_);
  }
}

void HangMarker::set(bool on) {
  if (path_.empty() || std::exchange(is_set_, on) == on) {
    return;
  }
  if (on) {
    const std::ofstream file(path_);
  } else {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }
}

}  // namespace lidard
