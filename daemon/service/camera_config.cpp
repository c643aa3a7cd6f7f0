#include "daemon/service/camera_config.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <yaml-cpp/yaml.h>

#include <filesystem>

#include "daemon/service/config.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::size_t max_cameras = 64;

/// Both throw std::invalid_argument.
void set_distortion(Lens& lens, const std::vector<double>& values) {
  if (values.size() > lens.distortion.size() || (values.size() < 4 && !values.empty())) {
    throw std::invalid_argument(fmt::format(
        "has {} coefficients, and k1, k2, p1, p2, k3, k4, k5, k6 are 4 to 8", values.size()));
  }
  std::ranges::copy(values, lens.distortion.begin());
}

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

/// ROS's camera_info file, or a CameraInfo message as the tools print it.
Lens load_calibration(const std::string& path) {
  const std::string text = read_config_file(path);
  try {
    const YAML::Node file = YAML::Load(text);
    const auto field = [&](const std::vector<std::string>& names) {
      for (const std::string& name : names) {
        if (const YAML::Node node = file[name]) {
          return node.IsMap() ? node["data"] : node;
        }
      }
      throw std::invalid_argument("it has no " + names.front());
    };
    const auto k = field({"camera_matrix", "k", "K"}).as<std::vector<double>>();
    if (k.size() != 9 || k[1] != 0) {
      throw std::invalid_argument(fmt::format(
          "camera_matrix is {}, and must be fx, 0, cx, 0, fy, cy, 0, 0, 1", fmt::join(k, ", ")));
    }
    if (const auto model = file["distortion_model"].as<std::string>("");
        !model.empty() && model != "plumb_bob" && model != "rational_polynomial") {
      throw std::invalid_argument("distortion_model is " + quote(model) +
                                  ", and not plumb_bob or rational_polynomial");
    }
    Lens lens{{field({"image_width", "width"}).as<std::uint32_t>(),
               field({"image_height", "height"}).as<std::uint32_t>()},
              k[0],
              k[4],
              k[2],
              k[5]};
    set_distortion(lens, field({"distortion_coefficients", "d", "D"}).as<std::vector<double>>());
    return lens;
  } catch (const YAML::Exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is no camera_info file: {}", path, quote(error.what())));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", path, error.what()));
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

Lens read_lens(const TomlTable& table, const std::filesystem::path& folder) {
  const std::optional<Lens> loaded = table.text(
      "calibration", [&](const std::string& path) { return load_calibration(folder / path); });
  const std::optional<ImageSize> size = read_size(table, "size");
  const auto intrinsics = table.table("intrinsics", {"fx", "fy", "cx", "cy"});
  const auto distortion = table.numbers("distortion", -1e6, 1e6);
  if (loaded && (intrinsics || distortion)) {
    table.fail("calibration", "gives the intrinsics and the distortion, so leave those keys out");
  }
  if (loaded && size && *size != loaded->size) {
    table.fail("size", fmt::format("is {}, and the calibration is for {}", size->text(),
                                   loaded->size.text()));
  }
  Lens lens = loaded.value_or(Lens{size.value_or(ImageSize{})});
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
    set_distortion(lens, distortion.value_or(std::vector<double>()));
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

Camera read_camera(const TomlTable& table, const std::filesystem::path& folder) {
  Camera camera;
  camera.name = table
                    .text("name",
                          [](const std::string& name) {
                            check_camera_name(name);
                            return name;
                          })
                    .value_or("camera");
  camera.lens = read_lens(table, folder);
  camera.pose = read_pose(table).value_or(Pose{});
  camera.radius = table.whole("radius", 1, kernel::max_guided_radius).value_or(camera.radius);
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

std::vector<Camera> read_cameras(const TomlTable& root, const std::string& config_path) {
  const std::vector<TomlTable> tables = root.tables(
      "camera", {"name", "size", "intrinsics", "distortion", "calibration", "pose", "radius", "eps",
                 "median", "owner", "max_offset_ms", "tensor_gap_ms", "tensor_size"});
  if (tables.size() > max_cameras) {
    root.fail("camera",
              fmt::format("there are {}, and the limit is {}", tables.size(), max_cameras));
  }
  std::vector<Camera> cameras;
  for (const TomlTable& table : tables) {
    const Camera camera = read_camera(table, std::filesystem::path(config_path).parent_path());
    if (std::ranges::contains(cameras, camera.name, &Camera::name)) {
      table.fail("name", "an earlier [[camera]] is also named " + quote(camera.name));
    }
    cameras.push_back(camera);
  }
  return cameras;
}

}  // namespace lidard
