#include "shm_protocol/image_ring.hpp"

#include <algorithm>
#include <cmath>

#include "shm_protocol/names.hpp"

namespace lidard {

void ImageSize::check() const {
  if (std::min(width, height) < 2 || std::max(width, height) > max_side || pixels() > max_pixels) {
    throw std::invalid_argument("an image of " + text() + " is out of bounds: each side has 2 to " +
                                std::to_string(max_side) + " pixels, and the whole at most " +
                                std::to_string(max_pixels));
  }
}

std::string camera_instance(const std::string& instance, const std::string& camera) {
  check_instance_name(instance);
  check_camera_name(camera);
  return instance + '+' + camera;
}

ImageWriter::ImageWriter(const std::string& instance, const std::string& camera, ImageSize size,
                         double rate_hz)
    : size_(size) {
  size.check();
  if (std::isnan(rate_hz) || rate_hz < 0.01 || rate_hz > 1000) {
    throw std::invalid_argument("a rate of " + std::to_string(rate_hz) +
                                " images a second is not from 0.01 to 1000");
  }
  std::vector<SectionPlan> plans;
  for (const std::string_view name : image_planes) {
    const ImageSize plane = plans.empty() ? size : size.chroma();
    plans.push_back({{name, LIDARD_UINT8, plane.width}, plane.height});
  }
  outline_ = plan_frame(plans);
  // A tensor looks back up to 1 s more, and a frame takes time. Room for that, as far as 256 MiB
  // go.
  const std::size_t slots =
      std::min(static_cast<std::size_t>(rate_hz * to_seconds(image_lookback + 1250ms)),
               (std::size_t{256} << 20U) / size.bytes());
  spec_ = {.instance = camera_instance(instance, camera),
           .stream = std::string(image_stream),
           .kind = LIDARD_STREAM_IMAGES,
           .period = from_seconds(1 / rate_hz),
           .slot_count = static_cast<std::uint32_t>(slots + 3),
           .frame_bytes = outline_.frame_size()};
  lock_.emplace(spec_.instance, "another process is publishing the camera " + quote(camera))
      .remove_leftovers();
  ring_ = std::make_unique<RingWriter>(spec_);
}

void ImageWriter::publish(const std::array<Plane, 3>& planes, Nanos utc, bool is_full_range) {
  if (!ring_->has_its_name()) {
    ring_ = std::make_unique<RingWriter>(spec_);
  }
  const std::span<std::byte> slot = ring_->begin();
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const ImageSize plane = i == 0 ? size_ : size_.chroma();
    auto* to = reinterpret_cast<std::uint8_t*>(&slot[outline_.table[i].offset]);
    for (std::size_t row = 0; row < plane.height; ++row, to += plane.width) {
      const std::uint8_t* from = planes[i].first + row * planes[i].row_step;
      if (planes[i].column_step == 1) {
        std::copy_n(from, plane.width, to);
        continue;
      }
      for (std::size_t column = 0; column < plane.width; ++column) {
        to[column] = from[column * planes[i].column_step];
      }
    }
  }
  outline_.header.start_host_ns = utc.count();
  outline_.header.flags = is_full_range ? LIDARD_FRAME_FULL_RANGE : 0;
  ring_->publish(outline_);
}

}  // namespace lidard
