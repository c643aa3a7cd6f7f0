#include <lidard/camera.h>

#include "client_lib/src/guarded.hpp"
#include "shm_protocol/image_ring.hpp"
#include "shm_protocol/names.hpp"

struct lidard_camera {  // NOLINT(readability-identifier-naming): the C API's name
  lidard::ImageWriter writer;
};

namespace lidard {
namespace {

std::array<ImageWriter::Plane, 3> planes_of(const lidard_image& image, ImageSize size) {
  if (const ImageSize given{image.width, image.height}; given != size) {
    throw std::invalid_argument("the image is " + given.text() +
                                ", and the camera was opened for " + size.text());
  }
  const auto plane = [&](std::size_t index, std::size_t row_bytes) {
    require(image.planes[index] != nullptr);
    const std::size_t stride = image.strides[index];
    if (stride != 0 && stride < row_bytes) {
      throw std::invalid_argument("a stride is " + std::to_string(stride) +
                                  " bytes, and its row has " + std::to_string(row_bytes));
    }
    return ImageWriter::Plane{image.planes[index], stride == 0 ? row_bytes : stride};
  };
  const std::size_t columns = size.chroma().width;
  if (image.format == LIDARD_I420) {
    return {plane(0, size.width), plane(1, columns), plane(2, columns)};
  }
  if (image.format != LIDARD_NV12) {
    throw std::invalid_argument("the format is " + std::to_string(image.format) +
                                ", and not LIDARD_I420 (1) or LIDARD_NV12 (2)");
  }
  const ImageWriter::Plane both = plane(1, 2 * columns);
  return {plane(0, size.width), {both.first, both.row_step, 2}, {both.first + 1, both.row_step, 2}};
}

}  // namespace
}  // namespace lidard

lidard_camera* lidard_camera_open(const lidard_camera_options* options) {
  return lidard::guarded<lidard_camera*>(nullptr, [&] {
    lidard::require(options != nullptr && options->name != nullptr);
    const std::string instance(options->instance && *options->instance != '\0'
                                   ? options->instance
                                   : lidard::default_instance);
    return new lidard_camera{
        {instance, options->name, {options->width, options->height}, options->rate_hz}};
  });
}

void lidard_camera_close(lidard_camera* camera) { delete camera; }

lidard_status lidard_camera_publish(lidard_camera* camera, const lidard_image* image) {
  return lidard::guarded(LIDARD_ERROR, [&] {
    lidard::require(camera != nullptr && image != nullptr);
    camera->writer.publish(lidard::planes_of(*image, camera->writer.size()),
                           image->host_ns == 0 ? lidard::utc_now() : lidard::Nanos(image->host_ns),
                           image->full_range != 0);
    return LIDARD_OK;
  });
}
