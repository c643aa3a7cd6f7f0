#include "client_lib/ros2/messages.hpp"

#include <numbers>
#include <ranges>

#include "shm_protocol/frame_layout.hpp"
#include "shm_protocol/packed.hpp"

namespace lidard::ros2 {
namespace {

// The layouts of livox_ros_driver2.
constexpr std::uint32_t cloud_point_bytes = 26;
constexpr std::uint32_t custom_point_bytes = 20;

constexpr float farthest_reading_m = 1000;  // Nav2 needs a finite limit.

void put_header(Cdr& message, Nanos utc, std::string_view frame_id) {
  message.put(static_cast<std::int32_t>(utc / 1s), static_cast<std::uint32_t>((utc % 1s).count()),
              frame_id);
}

const lidard_section& depth_of(const FrameView& frame) {
  const lidard_section* depth = lidard_find_section(&frame.raw(), "depth");
  if (depth == nullptr) {
    throw std::runtime_error("a frame lacks its depth");
  }
  return *depth;
}

/// An Image and a CameraInfo start alike.
std::shared_ptr<Cdr> with_image_header(const FrameView& frame, const std::string& frame_id) {
  auto message =
      with_header(Nanos(frame.header().start_host_ns + frame.header().image_offset_ns), frame_id);
  message->put(depth_of(frame).shape[0], depth_of(frame).shape[1]);
  return message;
}

/// Calls `record(out, point, offset_ns, tag, line)`, which returns its end, for each point as seen
/// from the place.
template <class Record>
void put_points(Cdr& message, const FrameView& frame, const Place& place, std::size_t bytes_each,
                Record record) {
  const auto points = frame.points();
  const auto times = frame.time_offsets_ns();
  const auto tags = frame.tags();
  const auto lines = frame.lines();
  if (times.size() != points.size() || tags.size() != points.size() ||
      lines.size() != points.size()) {
    throw std::runtime_error("a frame lacks its points' times, tags or lines");
  }
  Eigen::Matrix4f back = Eigen::Matrix4f::Identity();  // Leaves the intensity as it is.
  back.topLeftCorner<3, 3>() = place.in_vehicle.linear().transpose();
  const Eigen::Vector4f origin =
      place.in_vehicle.translation().homogeneous() - Eigen::Vector4f::UnitW();
  const bool has_pose = !place.in_vehicle.matrix().isIdentity(0);
  std::byte* out = message.extend(points.size() * bytes_each);
  for (std::size_t i = 0; i < points.size(); ++i) {
    lidard_point point = points[i];
    if (has_pose) {
      Eigen::Vector4f::Map(&point.x) = back * (Eigen::Vector4f::Map(&points[i].x) - origin);
    }
    out = record(out, point, times[i], tags[i], lines[i]);
  }
}

}  // namespace

std::shared_ptr<Cdr> with_header(Nanos utc, std::string_view frame_id) {
  auto message = std::make_shared<Cdr>();
  put_header(*message, utc, frame_id);
  return message;
}

Message point_cloud(const FrameView& frame, const Place& place) {
  constexpr std::uint8_t uint8 = 2;
  constexpr std::uint8_t float32 = 7;
  constexpr std::uint8_t float64 = 8;
  const std::int64_t start_ns = frame.header().start_host_ns;
  const auto count = static_cast<std::uint32_t>(frame.points().size());
  const std::uint32_t step = cloud_point_bytes;
  const auto message = with_header(Nanos(start_ns), place.id);
  message->put(1U, count, 7U);
  message->put("x", 0U, float32, 1U, "y", 4U, float32, 1U, "z", 8U, float32, 1U);
  message->put("intensity", 12U, float32, 1U, "tag", 16U, uint8, 1U, "line", 17U, uint8, 1U);
  message->put("timestamp", 18U, float64, 1U);
  message->put(false, step, step * count, step * count);
  put_points(*message, frame, place, step,
             [=](std::byte* out, lidard_point point, std::uint32_t offset_ns, std::uint8_t tag,
                 std::uint8_t line) {
               return put_packed(out, point, tag, line, static_cast<double>(start_ns + offset_ns));
             });
  message->put(true);
  return message;
}

Message custom_message(const FrameView& frame, const Place& place, std::uint8_t lidar_id) {
  const std::int64_t start_ns = frame.header().start_host_ns;
  const auto count = static_cast<std::uint32_t>(frame.points().size());
  const auto message = with_header(Nanos(start_ns), place.id);
  message->put(start_ns, count, lidar_id, std::array<std::uint8_t, 3>{}, count);
  put_points(*message, frame, place, custom_point_bytes,
             [](std::byte* out, lidard_point p, std::uint32_t offset_ns, std::uint8_t tag,
                std::uint8_t line) {
               // A view may be overwritten with anything.
               const auto reflectivity = static_cast<std::uint8_t>(
                   p.intensity > 0 && p.intensity < 256 ? p.intensity : 0);
               return put_packed(out, offset_ns, p.x, p.y, p.z, reflectivity, tag, line, '\0');
             });
  return message;
}

Message laser_scan(const FrameView& frame, const std::string& vehicle_frame, Nanos period) {
  const auto ranges = frame.section<float>("scan");
  const auto seen = frame.section<std::uint8_t>("scan_seen");
  const auto limits = frame.section<float>("scan_limits");
  if (seen.size() != ranges.size() || limits.size() != 2) {
    throw std::runtime_error("a frame lacks the limits of its scan");
  }
  std::vector<float> readings(ranges.begin(), ranges.end());
  // The limits are of ranges along the beam, so a steep point can be nearer on the level.
  float nearest = limits[0];
  for (auto&& [reading, was_seen] : std::views::zip(readings, seen)) {
    nearest = std::fmin(nearest, reading);
    reading =
        std::isnan(reading) && was_seen != 0 ? std::numeric_limits<float>::infinity() : reading;
  }
  const float pi = std::numbers::pi_v<float>;
  const float step = 2 * pi / static_cast<float>(ranges.size());
  const auto message = with_header(Nanos(frame.header().start_host_ns), vehicle_frame);
  message->put(step / 2 - pi, pi - step / 2, step, 0.0F, static_cast<float>(to_seconds(period)),
               nearest, std::min(limits[1], farthest_reading_m));
  message->put_length(readings.size());
  message->put(readings, 0U);
  return message;
}

Message imu(const FrameView& frame, const Place& place, bool in_g) {
  const auto message = with_header(Nanos(frame.header().start_host_ns), place.id);
  const auto put_vector = [&](const char* name, double unit) {
    const auto values = frame.section<float>(name);
    if (values.size() != 3) {
      throw std::runtime_error(std::string("an IMU frame lacks ") + name);
    }
    const Eigen::Vector3f own =
        place.in_vehicle.linear().transpose() * Eigen::Vector3f(values.data());
    message->put(own.x() / unit, own.y() / unit, own.z() / unit, std::array<double, 9>{});
  };
  message->put(0.0, 0.0, 0.0, 1.0, std::array<double, 9>{-1});  // -1 says: no orientation.
  put_vector("angular_velocity", 1);
  put_vector("linear_acceleration", in_g ? standard_gravity : 1);
  return message;
}

Message depth_image(const FrameView& frame, const char* section, const std::string& frame_id) {
  const auto bytes = std::as_bytes(frame.section<float>(section));
  const auto message = with_image_header(frame, frame_id);
  const std::uint32_t width = depth_of(frame).shape[1];
  message->put("32FC1", false, 4 * width);
  message->put_length(bytes.size());
  std::ranges::copy(bytes, message->extend(bytes.size()));
  return message;
}

Message camera_info(const FrameView& frame, const std::string& frame_id) {
  const auto k = frame.section<float>("camera_intrinsics");
  const auto d = frame.section<float>("camera_distortion");
  if (k.size() != 4 || d.size() != 8) {
    throw std::runtime_error("a frame lacks its camera's calibration");
  }
  const auto lens = frame.section<std::uint8_t>("camera_model");
  const bool is_fisheye = std::ranges::equal(
      std::ranges::subrange(lens.begin(), std::ranges::find(lens, 0)), std::string_view("fisheye"));
  const bool is_rational = d[5] != 0 || d[6] != 0 || d[7] != 0;
  const auto [pinhole_model, pinhole_count] =
      is_rational ? std::pair("rational_polynomial", 8) : std::pair("plumb_bob", 5);
  const std::vector<double> coefficients(d.begin(), d.begin() + (is_fisheye ? 4 : pinhole_count));
  const auto message = with_image_header(frame, frame_id);
  message->put(is_fisheye ? "equidistant" : pinhole_model);
  message->put_length(coefficients.size());
  message->put(coefficients, std::array<double, 9>{k[0], 0, k[2], 0, k[1], k[3], 0, 0, 1},
               std::array<double, 9>{1, 0, 0, 0, 1, 0, 0, 0, 1},
               std::array<double, 12>{k[0], 0, k[2], 0, 0, k[1], k[3], 0, 0, 0, 1, 0});
  message->put(std::array<std::uint32_t, 6>{}, false);  // No binning, and no region.
  return message;
}

Message transforms(const std::map<std::string, Eigen::Isometry3f>& places,
                   const std::string& vehicle_frame) {
  const auto message = std::make_shared<Cdr>();
  message->put_length(places.size());
  for (const auto& [id, pose] : places) {
    put_header(*message, utc_now(), vehicle_frame);
    const Eigen::Vector3d origin = pose.translation().cast<double>();
    const Eigen::Quaterniond turn = Eigen::Quaterniond(pose.linear().cast<double>()).normalized();
    message->put(id, origin, turn.coeffs());
  }
  return message;
}

}  // namespace lidard::ros2
