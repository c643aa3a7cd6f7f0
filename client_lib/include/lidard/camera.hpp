// The C++20 form of <lidard/camera.h>. Errors are thrown.
#pragma once

#include <lidard/camera.h>

#include <lidard/client.hpp>

namespace lidard {

class CameraPublisher {
 public:
  explicit CameraPublisher(const lidard_camera_options& options)
      : camera_(lidard_camera_open(&options), lidard_camera_close) {
    if (!camera_) {
      throw Error();
    }
  }

  void publish(const lidard_image& image) {
    if (lidard_camera_publish(camera_.get(), &image) != LIDARD_OK) {
      throw Error();
    }
  }

 private:
  std::unique_ptr<lidard_camera, void (*)(lidard_camera*)> camera_;
};

}  // namespace lidard
