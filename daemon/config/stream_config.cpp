#include "daemon/config/stream_config.hpp"

#include <fmt/format.h>

#include <numbers>
#include <ranges>
#include <set>

#include "daemon/pipeline/stream_plan.hpp"
#include "daemon/sensor/driver.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::size_t max_streams = 64;
constexpr double infinity = std::numeric_limits<double>::infinity();

enum class Order { rising, any };

Bounds read_bounds(const TomlTable& table, std::string_view key, double low, double high,
                   Order order = Order::rising) {
  const auto values = table.numbers(key, low, high);
  if (values && values->size() != 2) {
    table.fail(key, fmt::format("must be two numbers, as in {} = [LOW, HIGH]", key));
  }
  if (values && order == Order::rising && values->at(0) > values->at(1)) {
    table.fail(key, fmt::format("the lower bound comes first: [{:g}, {:g}]", values->at(1),
                                values->at(0)));
  }
  return values ? Bounds{values->at(0), values->at(1)} : Bounds{};
}

std::vector<Box> read_boxes(const TomlTable& stream, std::string_view key) {
  std::vector<Box> boxes;
  const std::string advice =
      fmt::format("must be a list of boxes, as in {} = [{{ x = [-1, 3], y = [-1, 1] }}]", key);
  for (const TomlTable& box : stream.tables(key, {"x", "y", "z"}, advice)) {
    const auto axis = [&](const char* name) { return read_bounds(box, name, -infinity, infinity); };
    boxes.push_back({axis("x"), axis("y"), axis("z")});
  }
  return boxes;
}

std::string noise_name(const std::string& text) {
  std::vector<std::string_view> names;
  for (const Driver* driver : drivers()) {
    for (const Noise& noise :
         driver->decodings() | std::views::transform(&Decoding::noises) | std::views::join) {
      if (!std::ranges::contains(names, noise.name)) {
        names.push_back(noise.name);
      }
    }
  }
  if (!std::ranges::contains(names, text)) {
    throw std::invalid_argument(
        fmt::format("{} is no kind of noise: use {}", quote(text), fmt::join(names, ", ")));
  }
  return text;
}

Filters read_filters(const TomlTable& table) {
  Filters filters{.range_m = read_bounds(table, "range_m", 0, infinity),
                  .azimuth_deg = read_bounds(table, "azimuth_deg", -180, 180, Order::any),
                  .elevation_deg = read_bounds(table, "elevation_deg", -90, 90),
                  .reflectivity = read_bounds(table, "reflectivity", 0, 255),
                  .keep_boxes = read_boxes(table, "keep_boxes"),
                  .drop_boxes = read_boxes(table, "drop_boxes")};
  if (const auto count = filters.keep_boxes.size() + filters.drop_boxes.size();
      count > Filters::max_boxes) {
    table.fail(
        filters.drop_boxes.empty() ? "keep_boxes" : "drop_boxes",
        fmt::format("the stream has {} boxes, and the limit is {}", count, Filters::max_boxes));
  }
  if (const auto returns = table.numbers("returns", 1, 3)) {
    if (returns->empty() ||
        std::ranges::any_of(*returns, [](double each) { return each != std::floor(each); })) {
      table.fail("returns", "must list some of 1, 2 and 3");
    }
    filters.returns.assign(returns->begin(), returns->end());
  }
  filters.dropped_noise =
      table.texts("drop_noise", noise_name).value_or(std::vector<std::string>());
  return filters;
}

Nanos read_window(const TomlTable& table, Nanos period) {
  const std::optional<double> window_ms = table.number("window_ms", 0, 4000);
  const double periods = window_ms ? *window_ms / 1000 / to_seconds(period) : 1;
  // At 30 Hz, 33 or 100 ms mean whole periods.
  if (std::abs(periods - std::round(periods)) < 0.02 && periods > 0.5) {
    return period * std::lround(periods);
  }
  if (periods < 1) {
    table.fail("window_ms",
               fmt::format("{:g} ms is shorter than the period, {:g} ms, so points would be lost: "
                           "raise it or rate_hz",
                           window_ms.value_or(0), to_seconds(period) * 1000));
  }
  return from_seconds(to_seconds(period) * periods);
}

std::optional<MeshCut> read_mesh(const TomlTable& table, const Recipe& recipe) {
  const auto given = table.table("mesh_cut", {"edge_deg", "noise_m", "grazing_deg"});
  if (!table.boolean("mesh").value_or(false)) {
    if (given) {
      table.fail("mesh_cut", "has no meaning without mesh = true");
    }
    return std::nullopt;
  }
  MeshCut cut;
  if (given) {
    cut.edge_deg = given->number("edge_deg", 0.05, 30).value_or(cut.edge_deg);
    cut.noise_m = given->number("noise_m", 0, 10).value_or(cut.noise_m);
    if (const auto grazing_deg = given->number("grazing_deg", 0.1, 90)) {
      cut.slope = 1 / std::tan(*grazing_deg * std::numbers::pi / 180);
    }
  }
  const double farthest_m = recipe.filters.range_m.high;
  if (recipe.voxel &&
      recipe.voxel->leaf_m > std::min(farthest_m, 500.0) * cut.edge_deg * std::numbers::pi / 180) {
    table.fail(
        "mesh",
        fmt::format("voxels of {:g} m are more than {:g}° apart at any range that the stream has, "
                    "so there would be no surface: lower voxel_m, or raise mesh_cut's edge_deg",
                    recipe.voxel->leaf_m, cut.edge_deg));
  }
  return cut;
}

Camera camera_named(const std::string& name, const std::vector<Camera>& cameras) {
  std::string known;
  for (const Camera& camera : cameras) {
    if (camera.name == name) {
      return camera;
    }
    known += (known.empty() ? "; the names are " : ", ") + camera.name;
  }
  throw std::invalid_argument("no [[camera]] is named " + quote(name) + known);
}

Recipe read_recipe(const TomlTable& table, const Config& config) {
  const Nanos period = from_seconds(1 / table.number("rate_hz", 0.5, 100).value_or(10));
  Recipe recipe{.period = period,
                .window = read_window(table, period),
                .filters = read_filters(table),
                .deskew = table.boolean("deskew").value_or(false),
                .datagram_reflectivity = table.boolean("datagram_reflectivity").value_or(false)};
  const auto min_points = table.whole("min_points", 1, 1'000'000);
  if (const auto leaf_m = table.number("voxel_m", 1e-6, 1000)) {
    recipe.voxel = {*leaf_m, min_points.value_or(1)};
  } else if (min_points) {
    table.fail("min_points", "counts the points in a voxel, so it needs voxel_m");
  }
  if (const auto scan = table.table("scan", {"height_m", "bearings"})) {
    recipe.scan = {read_bounds(*scan, "height_m", -infinity, infinity),
                   scan->whole("bearings", 1, 65536).value_or(PlanarScan().bearings)};
  }
  recipe.mesh = read_mesh(table, recipe);
  recipe.camera = table.text(
      "camera", [&](const std::string& name) { return camera_named(name, config.cameras); });
  return recipe;
}

std::vector<std::string> read_members(const TomlTable& table, const Config& config) {
  std::vector<std::string> listed(config.sensors.size());
  std::ranges::transform(config.sensors, listed.begin(), &SensorConfig::name);
  std::set<std::string> seen;
  const auto members = table.texts("sensors", [&](const std::string& name) {
    if (!std::ranges::contains(listed, name)) {
      throw std::invalid_argument(
          fmt::format("no [[sensor]] is named {}; {}", quote(name),
                      listed.empty() ? "add one, or leave this key out to take all"
                                     : fmt::format("the names are {}", fmt::join(listed, ", "))));
    }
    if (!seen.insert(name).second) {
      throw std::invalid_argument(quote(name) + " is there twice");
    }
    return name;
  });
  if (members && members->empty()) {
    table.fail("sensors", "is empty; leave it out to take all");
  }
  return members.value_or(listed);
}

void check_feasible(const TomlTable& table, const StreamConfig& stream, const Config& config) {
  const auto lacks_gyro = [&](const std::string& name) {
    const SensorConfig& sensor = *config.find_sensor(name);
    return !sensor.wants_imu(sensor.model);
  };
  if (stream.recipe.deskew && !stream.sensors.empty() &&
      std::ranges::all_of(stream.sensors, lacks_gyro)) {
    table.fail("deskew", "needs a gyro, and none of the stream's sensors has its IMU on");
  }
  try {
    point_ring({stream.recipe, config.sources_of(stream)}, stream.slots);
  } catch (const std::invalid_argument& error) {
    table.fail(stream.slots ? "slots" : "window_ms", error.what());
  }
}

}  // namespace

std::vector<StreamConfig> read_streams(const TomlTable& root, const Config& config) {
  const std::vector<TomlTable> tables = root.tables("stream", {"name",
                                                               "sensors",
                                                               "rate_hz",
                                                               "window_ms",
                                                               "range_m",
                                                               "azimuth_deg",
                                                               "elevation_deg",
                                                               "reflectivity",
                                                               "returns",
                                                               "drop_noise",
                                                               "keep_boxes",
                                                               "drop_boxes",
                                                               "deskew",
                                                               "voxel_m",
                                                               "min_points",
                                                               "scan",
                                                               "datagram_reflectivity",
                                                               "mesh",
                                                               "mesh_cut",
                                                               "camera",
                                                               "slots"});
  if (tables.size() > max_streams) {
    root.fail("stream",
              fmt::format("there are {}, and the limit is {}", tables.size(), max_streams));
  }
  std::vector<StreamConfig> streams;
  for (const TomlTable& table : tables) {
    const StreamConfig stream{.name = table.text("name", point_stream_name)
                                          .value_or(fmt::format("stream{}", streams.size() + 1)),
                              .sensors = read_members(table, config),
                              .recipe = read_recipe(table, config),
                              .slots = table.whole("slots", 2, 1000)};
    if (config.find_sensor(stream.name)) {
      table.fail("name", "the sensor " + quote(stream.name) + " has a stream of that name already");
    }
    if (std::ranges::contains(streams, stream.name, &StreamConfig::name)) {
      table.fail("name", "an earlier [[stream]] is also named " + quote(stream.name));
    }
    check_feasible(table, stream, config);
    streams.push_back(stream);
  }
  return streams;
}

}  // namespace lidard
