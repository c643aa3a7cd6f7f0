#include "daemon/config/calibration_file.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <cmath>
#include <map>

#include "daemon/config/config.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

using Names = std::initializer_list<std::string_view>;

constexpr std::size_t max_numbers = 16;

/// So that "CameraMatrix", "cameraMatrix" and "camera_matrix" are one word.
std::string plain(std::string_view word) {
  std::string letters;
  for (const char c : word) {
    if (c != '_' && c != '-' && c != ' ') {
      letters += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
  }
  return letters;
}

bool is_one_of(std::string_view word, Names names) {
  return std::ranges::contains(names, plain(word), plain);
}

/// A key of the file, and its value.
struct Field {
  std::string key;
  YAML::Node value;

  std::string text() const { return value.IsScalar() ? value.Scalar() : ""; }

  std::optional<YAML::Node> member(std::string_view name) const {
    for (const auto& entry : value.IsMap() ? value : YAML::Node()) {
      if (entry.first.IsScalar() && is_one_of(entry.first.Scalar(), {name})) {
        return entry.second;
      }
    }
    return std::nullopt;
  }

  /// Of a number, a list, a list of rows, or a matrix that has them under "data".
  std::vector<double> numbers() const {
    std::vector<double> all;
    const auto add = [&](const YAML::Node& item) {
      all.push_back(item.as<double>(NAN));
      if (!std::isfinite(all.back()) || all.size() > max_numbers) {
        throw std::invalid_argument(
            all.size() > max_numbers ? fmt::format("{} has more than {} numbers", key, max_numbers)
                                     : fmt::format("{} has {}, which is not a finite number", key,
                                                   quote(Field{"", item}.text().substr(0, 40))));
      }
    };
    const auto add_all = [](const YAML::Node& node, const auto& add_one) {
      if (node.IsSequence()) {
        std::for_each(node.begin(), node.end(), add_one);
      } else {
        add_one(node);
      }
    };
    add_all(member("data").value_or(value), [&](const YAML::Node& row) { add_all(row, add); });
    return all;
  }
};

/// One camera's keys.
class Calibration {
 public:
  explicit Calibration(const YAML::Node& map) {
    for (const auto& entry : map.IsMap() ? map : YAML::Node()) {
      fields_.push_back({Field{"", entry.first}.text(), entry.second});
    }
  }

  const std::vector<Field>& fields() const { return fields_; }

  /// The first of these that it has, or null.
  const Field* find(Names names) const {
    for (const std::string_view name : names) {
      const auto found = std::ranges::find(fields_, plain(name),
                                           [](const Field& field) { return plain(field.key); });
      if (found != fields_.end()) {
        return &*found;
      }
    }
    return nullptr;
  }

  const Field& get(Names names) const {
    const Field* field = find(names);
    if (field == nullptr) {
      throw std::invalid_argument(fmt::format("it has no {}", *names.begin()));
    }
    return *field;
  }

 private:
  std::vector<Field> fields_;
};

/// Kalibr's camchain has cam0, cam1 and so on, and the other files have one camera's keys.
Calibration choose_camera(const YAML::Node& document, const CalibrationHints& hints) {
  const Calibration file(document);
  std::map<std::string, Calibration> cameras;
  for (const Field& field : file.fields()) {
    if (field.member("intrinsics")) {
      cameras.try_emplace(field.key, field.value);
    }
  }
  if (const auto named = cameras.find(hints.entry); named != cameras.end()) {
    return named->second;
  }
  if (cameras.size() <= 1 && !hints.needs_entry) {
    return cameras.empty() ? file : cameras.begin()->second;
  }
  std::vector<std::string> names;
  std::ranges::transform(cameras, std::back_inserter(names),
                         [](const auto& each) { return quote(each.first); });
  throw std::invalid_argument(
      names.empty()
          ? "it names no cameras, so leave calibration_camera out"
          : fmt::format("it has {}: choose one with calibration_camera", fmt::join(names, ", ")));
}

/// What one key says of the model, if anything.
std::optional<LensModel> model_in(const Field& field) {
  const std::string value = field.text();
  const auto unsupported = [&] {
    return std::invalid_argument(fmt::format(
        "{} is {}, and only these models are supported: a pinhole with plumb_bob (radtan) or "
        "rational_polynomial distortion, and equidistant (fisheye)",
        field.key, quote(value.substr(0, 40))));
  };
  if (is_one_of(field.key, {"fisheye_model", "fisheye", "is_fisheye", "use_fisheye_model"})) {
    if (!is_one_of(value, {"0", "1", "false", "true"})) {
      throw std::invalid_argument(field.key + " must be 0 or 1");
    }
    return is_one_of(value, {"1", "true"}) ? LensModel::fisheye : LensModel::pinhole;
  }
  if (is_one_of(field.key, {"xi"})) {  // The mirror of OpenCV's omnidirectional model.
    throw std::invalid_argument("it has xi, and the omnidirectional model is not supported");
  }
  const bool is_of_distortion =
      is_one_of(field.key, {"distortion_model", "distortion_type", "dist_model"});
  if (value.empty() ||
      (!is_of_distortion && !is_one_of(field.key, {"camera_model", "model_type", "model"}))) {
    return std::nullopt;
  }
  if (is_one_of(value, {"equidistant", "equi", "fisheye", "kannala_brandt"})) {
    return LensModel::fisheye;
  }
  if (is_one_of(value,
                {"plumb_bob", "radtan", "radial_tangential", "rational_polynomial", "none"})) {
    return LensModel::pinhole;
  }
  if (is_one_of(value, {"pinhole"})) {  // Kalibr calls a fisheye's projection that too.
    return std::nullopt;
  }
  throw unsupported();
}

LensModel lens_model_in(const Calibration& camera, std::optional<LensModel> model) {
  std::string source = "the config's model";
  // ROS ignores OpenCV's flag, so programs would disagree on a ROS file that has only that.
  const Field* matrix = camera.find({"camera_matrix"});
  const bool is_from_ros = matrix && matrix->value.IsMap() && !matrix->member("dt");
  if (const Field* flag = camera.find({"fisheye_model"});
      is_from_ros && flag && model_in(*flag) == LensModel::fisheye && !model &&
      !camera.find({"distortion_model"})) {
    throw std::invalid_argument(
        "it has ROS's layout, but only OpenCV's fisheye_model says that it is a fisheye: add "
        "distortion_model: equidistant");
  }
  for (const Field& field : camera.fields()) {
    if (const std::optional<LensModel> said = model_in(field)) {
      if (model && model != said) {
        throw std::invalid_argument(
            fmt::format("{} and {} disagree on whether it is a fisheye", source, field.key));
      }
      model = said;
      source = field.key;
    }
  }
  return model.value_or(LensModel::pinhole);
}

ImageSize image_size_in(const Calibration& camera, std::optional<ImageSize> configured) {
  std::vector<double> sides;
  if (const Field* both = camera.find({"resolution", "image_size"})) {
    sides = both->numbers();
  } else if (configured && !camera.find({"image_width", "width", "image_height", "height"})) {
    return *configured;
  } else {
    sides = camera.get({"image_width", "width"}).numbers();
    std::ranges::copy(camera.get({"image_height", "height"}).numbers(), std::back_inserter(sides));
  }
  if (sides.size() != 2 || std::ranges::any_of(sides, [](double side) {
        return side < 0 || side > UINT32_MAX || side != std::floor(side);
      })) {
    throw std::invalid_argument(
        fmt::format("its image size is {}, and must be two whole numbers", fmt::join(sides, ", ")));
  }
  return {static_cast<std::uint32_t>(sides[0]), static_cast<std::uint32_t>(sides[1])};
}

/// A CameraInfo message's calibration is for the whole sensor, whatever its images show of it.
void require_whole_image(const Calibration& camera, ImageSize size) {
  for (const Field& field : camera.fields()) {
    if (is_one_of(field.key, {"binning_x", "binning_y"}) && field.value.as<int>() > 1) {
      throw std::invalid_argument(field.key + " is over 1, and binned images are not supported");
    }
  }
  const Field* region = camera.find({"roi"});
  for (const auto& [key, whole] : {std::pair("width", size.width), {"height", size.height}}) {
    const std::optional<YAML::Node> side = region ? region->member(key) : std::nullopt;
    if (side && side->as<std::uint32_t>() != 0 && side->as<std::uint32_t>() != whole) {
      throw std::invalid_argument("its roi is only part of the image, which is not supported");
    }
  }
}

/// fx, fy, cx and cy.
std::array<double, 4> read_intrinsics(const Calibration& camera) {
  const Field& field =
      camera.get({"camera_matrix", "k", "camera_mat", "intrinsic_matrix", "intrinsics"});
  const std::vector<double> k = field.numbers();
  if (k.size() == 4 && is_one_of(field.key, {"intrinsics"})) {
    return {k[0], k[1], k[2], k[3]};
  }
  if (k.size() == 9 && k[1] == 0 && k[3] == 0 && k[6] == 0 && k[7] == 0 && k[8] == 1) {
    return {k[0], k[4], k[2], k[5]};
  }
  std::string_view cause;
  if (k.size() == 9 && k[2] == 0 && k[5] == 0) {
    cause = "; it is transposed, as in MATLAB, whose cx and cy are also 1 too large";
  } else if (k.size() == 9 && k[1] != 0) {
    cause = "; skew is not supported";
  }
  throw std::invalid_argument(fmt::format("{} is {}, and must be fx, 0, cx, 0, fy, cy, 0, 0, 1{}",
                                          field.key, fmt::join(k, ", "), cause));
}

}  // namespace

void set_distortion(Lens& lens, std::span<const double> coefficients) {
  const std::size_t most = lens.is_fisheye() ? 4 : lens.distortion.size();
  const std::span used = coefficients.first(std::min(coefficients.size(), most));
  const std::string_view model = lens.is_fisheye()
                                     ? "a fisheye has k1, k2, k3 and k4"
                                     : "a pinhole has k1, k2, p1, p2 and optionally k3 to k6";
  if (!used.empty() && used.size() < 4) {
    throw std::invalid_argument(fmt::format("has {} coefficients, and {}", used.size(), model));
  }
  if (std::ranges::any_of(coefficients.subspan(used.size()), [](double k) { return k != 0; })) {
    throw std::invalid_argument(fmt::format(
        "has {} coefficients, and {}, so the rest must be 0{}", coefficients.size(), model,
        lens.is_fisheye() ? "" : "; the thin prism and tilted models are not supported"));
  }
  std::ranges::copy(used, lens.distortion.begin());
}

Lens load_calibration(const std::string& path, const CalibrationHints& hints) {
  const std::string text = read_config_file(path);
  try {
    const Calibration camera = choose_camera(YAML::Load(text), hints);
    const LensModel model = lens_model_in(camera, hints.model);
    const auto [fx, fy, cx, cy] = read_intrinsics(camera);
    Lens lens{image_size_in(camera, hints.size), fx, fy, cx, cy, {}, model};
    set_distortion(lens, camera
                             .get({"distortion_coefficients", "d", "distortion_coeffs",
                                   "dist_coeffs", "dist_coeff", "dist_coefs"})
                             .numbers());
    require_whole_image(camera, lens.size);
    if (const Field* named = camera.find({"distortion_model"});
        named && is_one_of(named->text(), {"none"}) && lens.has_distortion()) {
      throw std::invalid_argument("distortion_model is none, but its coefficients are not 0");
    }
    return lens;
  } catch (const YAML::Exception& error) {
    throw std::invalid_argument(
        fmt::format("{} is no camera_info file: {}", path, quote(error.what())));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace lidard
