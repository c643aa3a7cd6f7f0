#pragma once

#include <functional>

#include <thread>

#include "client_lib/ros2/messages.hpp"
#include "client_lib/ros2/node.hpp"

namespace lidard::ros2 {

struct Options {
  std::string instance = "default";
  std::uint32_t trusted_uid = 0;
  std::string vehicle_frame = "livox_frame";
  std::vector<std::string> main_clouds;  ///< For /livox/lidar. Empty for each sensor's own.
  std::vector<std::string> main_imus;    ///< For /livox/imu.
  bool acceleration_in_g = false;
  bool sends_transforms = true;
};

/// What a stream or a sensor is called in topics and frame ids.
std::string ros_name(std::string_view name);

/// Keeps /tf_static up to date.
class StaticTransforms {
 public:
  StaticTransforms(Node& node, const Options& options);
  void set(const Place& place);

 private:
  const Publisher* publisher_;  ///< Null if they are not wanted.
  std::string vehicle_frame_;

  std::map<std::string, Eigen::Isometry3f> places_;
};

/// Whether an IMU goes on /livox/imu, and on which axes.
struct SharedImu {
  std::string cloud;  ///< The stream whose axes it takes; empty for its own sensor's.
  Eigen::Matrix3f axes = Eigen::Matrix3f::Identity();

  bool operator==(const SharedImu&) const = default;
};

/// Publishes one stream, on a thread of its own.
class Relay {
 public:
  /// `sample` is one of the stream's frames, and shows what it has. `shared` is for an IMU's
  /// stream.
  Relay(Node& node, StaticTransforms& transforms, const Options& options,
        const lidard_stream_info& stream, const FrameView& sample, std::uint8_t lidar_id,
        std::optional<SharedImu> shared);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  /// Logs how many messages it made.
  ~Relay();

  /// Its stream has changed, and needs a new relay.
  bool is_outdated() const { return is_outdated_; }
  void ask_to_stop() { thread_.request_stop(); }

  const std::optional<SharedImu>& shared_imu() const { return shared_imu_; }

  // Both are of a point stream.
  const std::vector<std::string>& sensors() const { return sensors_; }
  const Place& place() const { return place_; }

 private:
  /// One kind of message.
  struct Outlet {
    std::string name;
    std::function<Message(const FrameView&)> convert;  ///< Null if there is nothing to send.
    std::vector<const Publisher*> publishers;
    std::uint64_t converted = 0;
    Message ready;
  };

  void add_imu(Node& node, const FrameView& sample);
  void add_points(Node& node, const FrameView& sample, Nanos period, std::uint8_t lidar_id);
  void add_camera(Node& node, const FrameView& sample);
  void run(const std::stop_token& stop);
  void relay_one(Reader& reader, Which which);

  const Options& options_;
  StaticTransforms& transforms_;
  std::string stream_;
  std::string essence_;
  std::optional<SharedImu> shared_imu_;
  std::vector<std::string> sensors_;
  Place place_;
  std::vector<Outlet> outlets_;
  std::atomic<bool> is_outdated_ = false;
  std::jthread thread_;
};

}  // namespace lidard::ros2
