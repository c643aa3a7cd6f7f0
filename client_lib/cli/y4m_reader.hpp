#pragma once

#include <functional>
#include <vector>

#include "shm_protocol/image_ring.hpp"

namespace lidard {

/// Reads YUV4MPEG2 video with 8-bit 4:2:0 images from a file or a pipe.
class Y4mReader {
 public:
  /// `keep_going` is asked while no bytes come, and false ends the video. Throws for another kind
  /// of input, which `name` stands for.
  Y4mReader(int fd, std::string name, std::function<bool()> keep_going = nullptr);

  ImageSize size() const { return size_; }
  double rate_hz() const { return rate_hz_; }
  bool is_full_range() const { return is_full_range_; }

  /// When its first bytes came, in UTC. Nothing at the end.
  std::optional<Nanos> read(std::vector<std::uint8_t>& image);
  bool is_cut_off() const { return is_cut_off_; }

 private:
  bool fill(std::span<std::uint8_t> bytes);
  std::string read_line();

  int fd_;
  std::string name_;
  std::function<bool()> keep_going_;
  ImageSize size_;
  double rate_hz_ = 25;
  bool is_full_range_ = false;
  bool is_at_end_ = false;
  bool is_cut_off_ = false;
};

}  // namespace lidard
