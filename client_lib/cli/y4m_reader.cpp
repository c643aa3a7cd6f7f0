#include "client_lib/cli/y4m_reader.hpp"

#include <poll.h>

#include <sstream>

#include <algorithm>
#include "shm_protocol/names.hpp"

namespace lidard {

Y4mReader::Y4mReader(int fd, std::string name, std::function<bool()> keep_going)
    : fd_(fd), name_(std::move(name)), keep_going_(std::move(keep_going)) {
  std::istringstream words(read_line());
  std::string word;
  if (!(words >> word) || word != "YUV4MPEG2") {
    throw std::runtime_error(
        name_ + (word.empty() ? " is empty" : " starts with " + quote(word.substr(0, 12))) +
        ", and is not YUV4MPEG2; ffmpeg writes that with -f yuv4mpegpipe");
  }
  while (words >> word) {
    std::istringstream value(word.substr(1));
    double divisor = 0;
    double images = 0;
    if (word[0] == 'W' || word[0] == 'H') {
      value >> (word[0] == 'W' ? size_.width : size_.height);
    } else if (word[0] == 'F' && (value >> images).ignore() >> divisor && images > 0 &&
               divisor > 0) {
      rate_hz_ = std::clamp(images / divisor, 0.01, 1000.0);
    } else if (word[0] == 'C' && word != "C420" && word != "C420jpeg" && word != "C420mpeg2" &&
               word != "C420paldv") {
      throw std::runtime_error(name_ + " has the format " + quote(word.substr(1)) +
                               ", and only 8-bit 420 is taken; give ffmpeg -pix_fmt yuv420p");
    }
    is_full_range_ = is_full_range_ || word == "XCOLORRANGE=FULL";
  }
  size_.check();
}

bool Y4mReader::fill(std::span<std::uint8_t> bytes) {
  while (!bytes.empty() && !is_at_end_) {
    if (pollfd input{fd_, POLLIN, 0}; keep_going_ && ::poll(&input, 1, 100) <= 0) {
      is_at_end_ = !keep_going_();
      continue;
    }
    const ssize_t count = ::read(fd_, bytes.data(), bytes.size());
    if (count < 0) {
      throw_errno("cannot read " + name_);
    }
    is_at_end_ = count == 0;
    bytes = bytes.subspan(count);
  }
  return bytes.empty();
}

std::string Y4mReader::read_line() {
  std::string line;
  for (std::uint8_t byte = 0; line.size() < 1024 && fill({&byte, 1}) && byte != '\n';) {
    line += static_cast<char>(byte);
  }
  return line;
}

std::optional<Nanos> Y4mReader::read(std::vector<std::uint8_t>& image) {
  const std::string line = read_line();
  const Nanos arrival = utc_now();
  if (!is_at_end_ && !line.starts_with("FRAME")) {
    throw std::runtime_error(name_ + " has no FRAME where one should follow an image of " +
                             size_.text());
  }
  image.resize(size_.bytes());
  if (fill(image)) {
    return arrival;
  }
  is_cut_off_ = is_cut_off_ || !line.empty();
  return std::nullopt;
}

}  // namespace lidard
