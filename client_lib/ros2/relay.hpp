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
  std::vector<std::string> main_streams;  ///< For the shared topics. Empty for each sensor's own.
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

/// Publishes one stream, on a thread of its own.
class Relay {
 public:
  /// `sample` is one of the stream's frames, and shows what it has.
  Relay(Node& node, StaticTransforms& transforms, const Options& options,
        const lidard_stream_info& stream, const FrameView& sample, std::uint8_t lidar_id);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  /// Logs how many messages it made.
  ~Relay();

  /// Its stream has changed, and needs a new relay.
  bool is_outdated() const { return is_outdated_; }
  void ask_to_stop() { thread_.request_stop(); }

 private:
  /// One kind of message.
  struct Outlet {
    std::string name;
    std::function<Message(const FrameView&)> convert;
    std::vector<const Publisher*> publishers;
    std::uint64_t converted = 0;
    Message ready;
  };

  void add_imu(Node& node, const FrameView& sample);
  void add_points(Node& node, const FrameView& sample, Nanos period, std::uint8_t lidar_id);
  void add_camera(Node& node, const FrameView& sample);
  bool is_main(bool by_default) const;
  void run(const std::stop_token& stop);
  void relay_one(Reader& reader, Which which);

  const Options& options_;
  StaticTransforms& transforms_;
  std::string stream_;
  std::string essence_;
  std::vector<Outlet> outlets_;
  std::atomic<bool> is_outdated_ = false;
  std::jthread thread_;
};

}  // namespace lidard::ros2
