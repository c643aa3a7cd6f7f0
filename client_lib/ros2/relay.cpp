#include "client_lib/ros2/relay.hpp"

#include <fmt/format.h>

namespace lidard::ros2 {
namespace {

/// Of the first sensor, or of the camera.
Eigen::Isometry3f pose_of(const FrameView& frame, const std::string& whose) {
  const auto rotation = frame.section<float>((whose + "_rotation").c_str());
  const auto origin = frame.section<float>((whose + "_origin").c_str());
  if (rotation.size() < 9 || origin.size() < 3) {
    throw std::runtime_error("a frame lacks the pose of its " + whose);
  }
  Eigen::Isometry3f pose = Eigen::Isometry3f::Identity();
  pose.linear() = Eigen::Matrix3f(rotation.data()).transpose();
  pose.translation() = Eigen::Vector3f(origin.data());
  return pose;
}

/// All of a frame that a relay's topics and places rest on.
std::string essence_of(const FrameView& frame) {
  std::string essence;
  for (const lidard_section& section : frame.sections()) {
    const std::string_view name = section.name;
    essence += name == "yuv_tensor" ? "" : name;  // It comes and goes with the images.
    if (name.starts_with("sensor_") || name.starts_with("camera_") || name == "imu_position") {
      essence.append(reinterpret_cast<const char*>(frame.raw().data + section.offset),
                     section.bytes);
    }
  }
  return essence;
}

}  // namespace

std::string ros_name(std::string_view name) {
  std::string result;
  for (const char c : name) {
    const bool is_kept = std::isalnum(static_cast<unsigned char>(c)) != 0;
    if (is_kept || !result.ends_with('_')) {
      result += is_kept ? c : '_';
    }
  }
  return result;
}

StaticTransforms::StaticTransforms(Node& node, const Options& options)
    : publisher_(options.sends_transforms
                     ? &node.publisher("/tf_static", "tf2_msgs/TFMessage", Node::Offer::latched, 1)
                     : nullptr),
      vehicle_frame_(options.vehicle_frame) {}

void StaticTransforms::set(const Place& place) {
  if (publisher_ && place.id != vehicle_frame_) {
    places_[place.id] = place.in_vehicle;
    publisher_->publish(transforms(places_, vehicle_frame_));
  }
}

Relay::Relay(Node& node, StaticTransforms& transforms, const Options& options,
             const lidard_stream_info& stream, const FrameView& sample, std::uint8_t lidar_id,
             std::optional<SharedImu> shared)
    : options_(options),
      transforms_(transforms),
      stream_(stream.name),
      essence_(essence_of(sample)),
      shared_imu_(std::move(shared)) {
  if (stream.kind == LIDARD_STREAM_IMU) {
    add_imu(node, sample);
  } else {
    add_points(node, sample, Nanos(stream.period_ns), lidar_id);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

Relay::~Relay() {
  thread_ = {};
  std::string counts;
  for (const Outlet& outlet : outlets_) {
    counts += fmt::format(" {}={}", outlet.name, outlet.converted);
  }
  fmt::print(stderr, "lidard-ros2: {}: converted{}\n", stream_, counts);
}

void Relay::add_imu(Node& node, const FrameView& sample) {
  const std::string sensor = ros_name(stream_.substr(0, stream_.size() - 4));
  Place place{sensor + "_imu", pose_of(sample, "sensor")};
  if (const auto at = sample.section<float>("imu_position"); at.size() == 3 && !std::isnan(at[0])) {
    place.in_vehicle.translation() = Eigen::Vector3f(at.data());
  }
  const auto add_outlet = [&] {
    transforms_.set(place);
    outlets_.push_back({"Imu", [place, in_g = options_.acceleration_in_g](const FrameView& frame) {
                          return imu(frame, place, in_g);
                        }});
  };
  const auto add_topic = [&](const std::string& topic) {
    outlets_.back().publishers.push_back(
        &node.publisher(topic, "sensor_msgs/Imu", Node::Offer::always, 256));
  };
  add_outlet();
  add_topic("/livox/imu_" + sensor);
  if (!shared_imu_) {
    return;
  }
  if (!shared_imu_->cloud.empty()) {
    place.id = ros_name(shared_imu_->cloud) + "_" + place.id;
    place.in_vehicle.linear() = shared_imu_->axes;
    add_outlet();
  }
  add_topic("/livox/imu");
}

void Relay::add_points(Node& node, const FrameView& sample, Nanos period, std::uint8_t lidar_id) {
  const std::string name = ros_name(stream_);
  const bool is_sensors_own = sample.sensor_name(0) == stream_;
  const Place place =
      is_sensors_own ? Place{name, pose_of(sample, "sensor")} : Place{options_.vehicle_frame};
  transforms_.set(place);
  place_ = place;
  for (std::size_t i = 0; i < sample.section<float>("sensor_origin").size() / 3; ++i) {
    sensors_.emplace_back(sample.sensor_name(i));
  }
  const bool is_main = options_.main_clouds.empty()
                           ? is_sensors_own
                           : std::ranges::contains(options_.main_clouds, stream_);

  // GLIM and KISS-ICP crash on a cloud without points.
  Outlet cloud{"PointCloud2", [=](const FrameView& frame) {
                 return frame.points().empty() ? nullptr : point_cloud(frame, place);
               }};
  Outlet custom{"CustomMsg",
                [=](const FrameView& frame) {
                  return frame.points().empty() ? nullptr : custom_message(frame, place, lidar_id);
                },
                {&node.publisher("/livox/custom_" + name, "livox_ros_driver2/CustomMsg")}};
  for (const std::string& topic : {"/livox/lidar_" + name, std::string("/livox/lidar")}) {
    if (cloud.publishers.empty() || is_main) {
      cloud.publishers.push_back(&node.publisher(topic, "sensor_msgs/PointCloud2"));
      for (const char* type : {"livox_ros_driver2/CustomMsg", "livox_interfaces/CustomMsg"}) {
        custom.publishers.push_back(&node.publisher(topic, type, Node::Offer::on_demand));
      }
    }
  }
  outlets_ = {cloud, custom};
  if (!sample.section<float>("scan").empty()) {
    outlets_.push_back({"LaserScan",
                        [=](const FrameView& frame) { return laser_scan(frame, place.id, period); },
                        {&node.publisher("/livox/scan_" + name, "sensor_msgs/LaserScan")}});
  }
  if (!sample.section<float>("depth").empty()) {
    add_camera(node, sample);
  }
}

void Relay::add_camera(Node& node, const FrameView& sample) {
  const auto name = sample.section<std::uint8_t>("camera_name");
  const Place place{ros_name(std::string(name.begin(), std::ranges::find(name, 0))) + "_optical",
                    pose_of(sample, "camera")};
  transforms_.set(place);
  const std::string folder = "/livox/camera_" + ros_name(stream_) + "/";
  for (const char* section : {"depth", "dense_depth"}) {
    outlets_.push_back(
        {section,
         [=](const FrameView& frame) { return depth_image(frame, section, place.id); },
         {&node.publisher(folder + section, "sensor_msgs/Image")}});
  }
  outlets_.push_back({"CameraInfo",
                      [=](const FrameView& frame) { return camera_info(frame, place.id); },
                      {&node.publisher(folder + "camera_info", "sensor_msgs/CameraInfo")}});
}

void Relay::relay_one(Reader& reader, Which which) {
  bool fits = true;
  const Status status = reader.view(
      [&](const FrameView& frame) {
        fits = essence_of(frame) == essence_;
        for (Outlet& outlet : outlets_) {
          const bool is_wanted =
              fits && std::ranges::any_of(outlet.publishers, &Publisher::has_subscribers);
          outlet.ready = is_wanted ? outlet.convert(frame) : nullptr;
        }
      },
      200ms, which);
  is_outdated_ = status == Status::ok && !fits;
  for (Outlet& outlet : outlets_) {
    if (const Message message = std::exchange(outlet.ready, nullptr);
        message && status == Status::ok) {
      ++outlet.converted;
      for (const Publisher* publisher : outlet.publishers) {
        if (publisher->has_subscribers()) {
          publisher->publish(message);
        }
      }
    }
  }
}

void Relay::run(const std::stop_token& stop) {
  try {
    Reader reader(stream_, options_.instance, options_.trusted_uid);
    while (!stop.stop_requested() && !is_outdated_) {
      const bool is_read = std::ranges::any_of(outlets_, [](const Outlet& outlet) {
        return std::ranges::any_of(outlet.publishers, &Publisher::has_subscribers);
      });
      if (!is_read) {
        std::this_thread::sleep_for(100ms);  // It still looks, since a pose may change.
      }
      relay_one(reader, is_read ? Which::next : Which::latest);
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "lidard-ros2: {}: {}\n", stream_, error.what());
    is_outdated_ = true;
  }
}

}  // namespace lidard::ros2
