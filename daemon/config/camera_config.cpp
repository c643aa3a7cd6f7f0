#include "daemon/config/camera_config.hpp"

#include <fmt/format.h>
#include <pwd.h>

#include <Eigen/Geometry>
#include <filesystem>

#include "daemon/config/calibration_file.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::size_t max_cameras = 64;
constexpr double max_rounding = 0.02;  // Of a rotation that was printed with two decimals.
constexpr double max_offset_m = 10;    // Beyond it, a translation is likely not in metres.

std::string as_it_is(const std::string& text) { return text; }

LensModel model_of_config(const std::string& name) {
  if (name != "pinhole" && name != "fisheye") {
    throw std::invalid_argument(R"(use "pinhole" or "fisheye")");
  }
  return name == "fisheye" ? LensModel::fisheye : LensModel::pinhole;
}

/// Throws std::invalid_argument.
void check_lens(const Lens& lens) {
  lens.size.check();
  for (const auto& [name, focal, centre, side] :
       {std::tuple("x", lens.fx, lens.cx, lens.size.width),
        {"y", lens.fy, lens.cy, lens.size.height}}) {
    if (!std::isfinite(focal) || focal < side / 100.0 || focal > 1e6) {
      throw std::invalid_argument(
          fmt::format("f{} is {:g}, and an image of {} needs {:g} to 1e6 pixels", name, focal,
                      lens.size.text(), side / 100.0));
    }
    if (!std::isfinite(centre) || centre < -0.5 || centre > side) {
      throw std::invalid_argument(fmt::format("c{} is {:g}, which is outside an image of {}", name,
                                              centre, lens.size.text()));
    }
  }
  const double quarter = std::min(lens.size.width / lens.fx, lens.size.height / lens.fy) / 4;
  if (const double reach = lens.max_ray(); reach < quarter) {
    throw std::invalid_argument(fmt::format(
        "the distortion {} folds back about {:.0f} pixels from the centre of an image of {}",
        fmt::join(lens.distortion, ", "), reach * lens.fx, lens.size.text()));
  }
}

std::optional<ImageSize> read_size(const TomlTable& table, std::string_view key) {
  const auto sides = table.numbers(key, 2, ImageSize::max_side);
  if (sides && (sides->size() != 2 || std::ranges::any_of(*sides, [](double side) {
                  return side != std::floor(side);
                }))) {
    table.fail(key, fmt::format("must be two whole numbers, as in {} = [1280, 720]", key));
  }
  return sides ? std::optional(ImageSize{static_cast<std::uint32_t>(sides->at(0)),
                                         static_cast<std::uint32_t>(sides->at(1))})
               : std::nullopt;
}

Lens read_lens(const TomlTable& table, const std::string& name,
               const std::filesystem::path& folder) {
  const std::optional<ImageSize> size = read_size(table, "size");
  const std::optional<LensModel> model = table.text("model", model_of_config);
  const std::optional<std::string> entry = table.text("calibration_camera", as_it_is);
  const std::optional<Lens> loaded = table.text("calibration", [&](const std::string& path) {
    return load_calibration(folder / path, {entry.value_or(name), entry.has_value(), size, model});
  });
  if (entry && !loaded) {
    table.fail("calibration_camera", "needs a calibration file");
  }
  const auto intrinsics = table.table("intrinsics", {"fx", "fy", "cx", "cy"});
  const auto distortion = table.numbers("distortion", -1e6, 1e6);
  if (loaded && (intrinsics || distortion)) {
    table.fail("calibration", "gives the intrinsics and the distortion, so leave those keys out");
  }
  if (loaded && size && *size != loaded->size) {
    table.fail("size", fmt::format("is {}, and the calibration is for {}", size->text(),
                                   loaded->size.text()));
  }
  Lens lens = loaded.value_or(
      Lens{.size = size.value_or(ImageSize{}), .model = model.value_or(LensModel::pinhole)});
  if (!loaded) {
    const std::optional<double> fx =
        intrinsics ? intrinsics->number("fx", -1e9, 1e9) : std::nullopt;
    if (!size || !intrinsics || !fx) {
      table.fail(size ? "intrinsics" : "size",
                 "a camera needs a calibration file, or its size and intrinsics = { fx = ..., fy = "
                 "..., cx = ..., cy = ... }");
    }
    lens.fx = fx.value_or(0);
    lens.fy = intrinsics->number("fy", -1e9, 1e9).value_or(lens.fx);
    lens.cx = intrinsics->number("cx", -1e9, 1e9).value_or((size->width - 1) / 2.0);
    lens.cy = intrinsics->number("cy", -1e9, 1e9).value_or((size->height - 1) / 2.0);
  }
  std::string_view key = "distortion";
  try {
    if (distortion) {
      set_distortion(lens, *distortion);
    }
    key = loaded ? "calibration" : "intrinsics";
    check_lens(lens);
  } catch (const std::invalid_argument& error) {
    table.fail(key, error.what());
  }
  return lens;
}

std::uint32_t uid_named(const std::string& name) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  ::getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) {
    throw std::invalid_argument("there is no user " + quote(name) + "; a uid works too");
  }
  return entry.pw_uid;
}

Eigen::Matrix3d read_rotation(const TomlTable& table) {
  if (table.has("rotation") == table.has("quaternion")) {
    table.fail("rotation", "give either it or quaternion = { x = ..., y = ..., z = ..., w = ... }");
  }
  if (const auto parts = table.table("quaternion", {"x", "y", "z", "w"})) {
    const auto part = [&](const char* key) { return parts->number(key, -1.01, 1.01).value_or(0); };
    const Eigen::Quaterniond turn(part("w"), part("x"), part("y"), part("z"));
    if (std::abs(turn.norm() - 1) > max_rounding) {
      table.fail("quaternion", fmt::format("has the length {:.3f}, and must have 1", turn.norm()));
    }
    return turn.normalized().toRotationMatrix();
  }
  const std::vector<double> rows =
      table.numbers("rotation", -1e6, 1e6, 3).value_or(std::vector<double>());
  if (rows.size() != 9) {
    table.fail("rotation",
               fmt::format("has {} numbers, and must be a 3x3 matrix, row by row", rows.size()));
  }
  const Eigen::Matrix3d matrix = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>(rows.data());
  if (!(matrix * matrix.transpose()).isIdentity(max_rounding) ||
      matrix.col(0).cross(matrix.col(1)).dot(matrix.col(2)) < 0) {
    table.fail(
        "rotation",
        "is no rotation: its rows must have the length 1, stand at right angles, and not mirror");
  }
  return Eigen::Quaterniond(matrix).normalized().toRotationMatrix();
}

/// Calibration tools print R and t, where R p + t is a LiDAR's point p in the optical frame.
void read_lidar_to_camera(const TomlTable& table, const std::vector<SensorConfig>& sensors,
                          Camera& camera) {
  const Eigen::Matrix3d rotation = read_rotation(table);
  const auto translation =
      table.numbers("translation", -max_offset_m, max_offset_m).value_or(std::vector<double>());
  if (translation.size() != 3) {
    table.fail("translation",
               "must be x, y and z in metres, as in translation = [0, -0.08, -0.27]");
  }
  const auto in_lidar = [&](const Eigen::Vector3d& optical) {
    const Eigen::Vector3d turned = rotation.transpose() * optical;
    return Vector3{turned.x(), turned.y(), turned.z()};
  };
  camera.pose = pose_from(in_lidar(-Eigen::Vector3d(translation.data())),
                          {in_lidar({0, 0, 1}), in_lidar({-1, 0, 0}), in_lidar({0, -1, 0})});
  const std::string name = table.text("sensor", as_it_is).value_or("");
  if (name.empty()
          ? sensors.size() > 1
          : !sensors.empty() && !std::ranges::contains(sensors, name, &SensorConfig::name)) {
    table.fail("sensor", "must be the name of the [[sensor]] that the camera was calibrated with");
  }
  camera.lidar = name;
}

Camera read_camera(const TomlTable& table, const std::vector<SensorConfig>& sensors,
                   const std::filesystem::path& folder) {
  Camera camera;
  camera.name = table
                    .text("name",
                          [](const std::string& name) {
                            check_camera_name(name);
                            return name;
                          })
                    .value_or("camera");
  camera.lens = read_lens(table, camera.name, folder);
  camera.pose = read_pose(table).value_or(Pose{});
  if (const auto given =
          table.table("lidar_to_camera", {"rotation", "quaternion", "translation", "sensor"})) {
    if (table.has("pose")) {
      table.fail("lidar_to_camera", "gives the camera's pose, so leave pose out");
    }
    read_lidar_to_camera(*given, sensors, camera);
  }
  camera.radius = table.whole("radius", 1, Camera::max_radius).value_or(camera.radius);
  camera.eps = table.number("eps", 1e-6, 1e6).value_or(camera.eps);
  camera.median = table.boolean("median").value_or(camera.median);
  camera.owner = table.is_text("owner") ? table.text("owner", uid_named)
                                        : table.whole("owner", 0, UINT32_MAX - 1);
  const auto time = [&](const char* key, double most_ms, Nanos usual) {
    const std::optional<double> ms = table.number(key, 0, most_ms);
    return ms ? from_seconds(*ms / 1000) : usual;
  };
  camera.max_offset = time("max_offset_ms", 10'000, camera.max_offset);
  camera.tensor_gap = time("tensor_gap_ms", 1000, camera.tensor_gap);
  camera.tensor_size = read_size(table, "tensor_size");
  if (const auto size = camera.tensor_size;
      size && (size->width % 2 != 0 || size->height % 2 != 0)) {
    table.fail("tensor_size", fmt::format("is {}, and both sides must be even", size->text()));
  }
  return camera;
}

}  // namespace

std::optional<Pose> read_pose(const TomlTable& entry) {
  const auto table = entry.table("pose", {"x", "y", "z", "roll", "pitch", "yaw"});
  if (!table) {
    return std::nullopt;
  }
  const auto metres = [&](const char* key) { return table->number(key, -1000, 1000).value_or(0); };
  const auto degrees = [&](const char* key) { return table->number(key, -360, 360).value_or(0); };
  return Pose{metres("x"),     metres("y"),      metres("z"),
              degrees("roll"), degrees("pitch"), degrees("yaw")};
}

std::vector<Camera> read_cameras(const TomlTable& root, const std::vector<SensorConfig>& sensors,
                                 const std::string& config_path) {
  const std::vector<TomlTable> tables =
      root.tables("camera", {"name", "size", "intrinsics", "distortion", "model", "calibration",
                             "calibration_camera", "pose", "lidar_to_camera", "radius", "eps",
                             "median", "owner", "max_offset_ms", "tensor_gap_ms", "tensor_size"});
  if (tables.size() > max_cameras) {
    root.fail("camera",
              fmt::format("there are {}, and the limit is {}", tables.size(), max_cameras));
  }
  std::vector<Camera> cameras;
  for (const TomlTable& table : tables) {
    const Camera camera =
        read_camera(table, sensors, std::filesystem::path(config_path).parent_path());
    if (std::ranges::contains(cameras, camera.name, &Camera::name)) {
      table.fail("name", "an earlier [[camera]] is also named " + quote(camera.name));
    }
    cameras.push_back(camera);
  }
  return cameras;
}

}  // namespace lidard
