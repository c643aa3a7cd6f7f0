#include <fcntl.h>
#include <fmt/format.h>

#include <cstring>
#include <deque>

#include "client_lib/cli/y4m_reader.hpp"
#include "daemon/capture/image_sources.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

Descriptor open_for_reading(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) {
    throw_errno("cannot read " + path);
  }
  return file;
}

class VideoImages final : public ImageSource {
 public:
  VideoImages(const std::string& path, const Camera& camera)
      : path_(path),
        file_(open_for_reading(path)),
        video_(file_.get(), path),
        kept_for_(2 * (camera.max_offset + camera.tensor_gap)) {
    if (video_.size() != camera.lens.size) {
      throw std::invalid_argument(fmt::format("{} is {}, and the config has {} for the camera {}",
                                              path, video_.size().text(), camera.lens.size.text(),
                                              quote(camera.name)));
    }
  }

 private:
  std::vector<Image> list(Nanos frame_start, Nanos until) override {
    const Nanos first = first_.emplace(first_.value_or(frame_start));
    const auto time_of = [&](std::uint64_t number) {
      return first + from_seconds(static_cast<double>(number) / video_.rate_hz());
    };
    try {
      while (!has_ended_ && time_of(count_) <= until) {
        std::vector<std::uint8_t> image;
        for (; !held_.empty() && time_of(count_ - held_.size()) < until - kept_for_;
             held_.pop_front()) {
          image = std::move(held_.front());
        }
        if (!video_.read(image)) {
          problem_ = video_.is_cut_off()
                         ? fmt::format("{} is cut off after {} images", path_, count_)
                         : "";
          has_ended_ = true;
          break;
        }
        held_.push_back(std::move(image));
        ++count_;
      }
    } catch (const std::runtime_error& error) {
      problem_ = error.what();
      has_ended_ = true;
    }
    std::vector<Image> images;
    for (std::uint64_t number = count_ - held_.size(); number < count_; ++number) {
      images.push_back({number, time_of(number), video_.is_full_range()});
    }
    return images;
  }

  bool copy(const Image& image, std::span<std::byte> to) override {
    const std::vector<std::uint8_t>& bytes = held_.at(image.number - (count_ - held_.size()));
    std::memcpy(to.data(), bytes.data(), bytes.size());
    return true;
  }

  std::string path_;
  Descriptor file_;
  Y4mReader video_;
  Nanos kept_for_;
  std::optional<Nanos> first_;
  std::deque<std::vector<std::uint8_t>> held_;  ///< The last that were read.
  std::uint64_t count_ = 0;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<ImageSource> open_video(const std::string& path, const Camera& camera) {
  return std::make_unique<VideoImages>(path, camera);
}

}  // namespace lidard
