#pragma once

#include <filesystem>

namespace lidard {

/// A file that says that the OpenCL device hung, so that an automatic restart does not hang on it
/// again. It lives in systemd's RuntimeDirectory; without one there is no automatic restart, and
/// no marker. A clean exit removes it, so a restart by hand tries the device again.
class HangMarker {
 public:
  /// `folder` may be null.
  explicit HangMarker(const char* folder);
  HangMarker(const HangMarker&) = delete;
  HangMarker& operator=(const HangMarker&) = delete;
  ~HangMarker() { set(false); }

  bool is_set() const { return is_set_; }
  void set(bool on);

 private:
  std::filesystem::path path_;
  bool is_set_ = false;
};

}  // namespace lidard
