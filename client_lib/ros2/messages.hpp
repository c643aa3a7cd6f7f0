// Frames as ROS 2's messages.
#pragma once

#include <Eigen/Geometry>
#include <lidard/client.hpp>
#include <map>

#include "client_lib/ros2/cdr.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard::ros2 {

/// The coordinate frame that a message is given in.
struct Place {
  std::string id;
  Eigen::Isometry3f in_vehicle = Eigen::Isometry3f::Identity();
};

/// A message that starts with std_msgs/Header.
std::shared_ptr<Cdr> with_header(Nanos utc, std::string_view frame_id);

Message point_cloud(const FrameView& frame, const Place& place);
Message custom_message(const FrameView& frame, const Place& place, std::uint8_t lidar_id);
Message laser_scan(const FrameView& frame, const std::string& vehicle_frame, Nanos period);
Message imu(const FrameView& frame, const Place& place, bool in_g);

/// Both at the time of the image, if the frame has one.
Message depth_image(const FrameView& frame, const char* section, const std::string& frame_id);
Message camera_info(const FrameView& frame, const std::string& frame_id);

/// Of each place, by its id, from the vehicle's frame.
Message transforms(const std::map<std::string, Eigen::Isometry3f>& places,
                   const std::string& vehicle_frame);

Message diagnostics(const std::optional<HealthReport>& report, const std::string& instance);

}  // namespace lidard::ros2
