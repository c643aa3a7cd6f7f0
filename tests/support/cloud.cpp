#include "tests/support/cloud.hpp"

#include <fmt/core.h>

#include <fstream>
#include <numbers>
#include <numeric>

#include "shm_protocol/frame_layout.hpp"
#include "tests/support/process.hpp"

namespace lidard::test {
namespace {

struct Layout {
  int samples, returns, sample_bytes;
};
constexpr std::array<Layout, 9> layouts{{{100, 1, 13},
                                         {100, 1, 9},
                                         {96, 1, 14},
                                         {96, 1, 10},
                                         {48, 2, 28},
                                         {48, 2, 16},
                                         {0, 0, 0},
                                         {30, 3, 42},
                                         {30, 3, 22}}};

Point decode_return(int type, ByteSpan sample, std::size_t index) {
  if (type == 0 || type == 2 || type == 4 || type == 7) {
    const ByteSpan at = sample.subspan(14 * index);
    return {load<std::int32_t>(at, 0) / 1e3,
            load<std::int32_t>(at, 4) / 1e3,
            load<std::int32_t>(at, 8) / 1e3,
            static_cast<double>(at[12]),
            0,
            type == 0 ? 0 : at[13]};
  }
  const bool single = type == 1 || type == 3;
  const double radians = std::numbers::pi / 18000;
  const double theta = load<std::uint16_t>(sample, single ? 4 : 0) * radians;
  const double phi = load<std::uint16_t>(sample, single ? 6 : 2) * radians;
  const std::size_t depth_at = single ? 0 : 4 + 6 * index;
  const std::size_t reflectivity_at = single ? 8 : depth_at + 4;
  const double depth = load<std::uint32_t>(sample, depth_at) / 1e3;
  return {depth * std::sin(theta) * std::cos(phi),
          depth * std::sin(theta) * std::sin(phi),
          depth * std::cos(theta),
          static_cast<double>(sample[reflectivity_at]),
          0,
          type == 1 ? 0 : sample[reflectivity_at + 1]};
}

std::string describe(const Point& p) {
  return fmt::format("({}, {}, {}) intensity {} time {} tag {} line {} sensor {}", p.x, p.y, p.z,
                     p.intensity, p.time_ns, p.tag, p.line, p.sensor);
}

}  // namespace

Cloud to_cloud(const FrameView& frame) {
  Cloud cloud{frame.header()};
  const auto points = frame.points();
  const auto times = frame.time_offsets_ns();
  const auto tags = frame.tags();
  const auto lines = frame.lines();
  const auto sensors = frame.sensors();
  cloud.points.reserve(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    cloud.points.push_back({points[i].x, points[i].y, points[i].z, points[i].intensity,
                            cloud.header.start_sensor_ns + times[i], tags[i], lines[i],
                            sensors.empty() ? 0 : sensors[i]});
  }
  for (const lidard_section& section : frame.sections()) {
    const auto add = [&](auto values) {
      std::ranges::copy(values, std::back_inserter(cloud.sections[section.name]));
    };
    if (!std::ranges::contains(point_sections, section.name, &SectionKind::name)) {
      add(frame.section<float>(section.name));
      add(frame.section<std::uint32_t>(section.name));
      add(frame.section<std::uint8_t>(section.name));
    }
  }
  return cloud;
}

Points joined(const Clouds& clouds) {
  Points points;
  for (const Cloud& cloud : clouds) {
    points.insert(points.end(), cloud.points.begin(), cloud.points.end());
  }
  return points;
}

std::vector<std::uint32_t> each(const Clouds& clouds, std::uint32_t lidard_frame_header::* field) {
  std::vector<std::uint32_t> values;
  for (const Cloud& cloud : clouds) {
    values.push_back(cloud.header.*field);
  }
  return values;
}

std::uint64_t total(const Clouds& clouds, std::uint32_t lidard_frame_header::* field) {
  const std::vector<std::uint32_t> values = each(clouds, field);
  return std::accumulate(values.begin(), values.end(), std::uint64_t{0});
}

double root_mean_square(const Points& points, const std::function<double(const Point&)>& value) {
  double sum = 0;
  for (const Point& point : points) {
    sum += value(point) * value(point);
  }
  return std::sqrt(sum / static_cast<double>(points.size()));
}

Clouds read_clouds(Reader& reader, std::size_t count) {
  Clouds clouds;
  Frame frame;
  while (clouds.size() < count && reader.read(frame, 30s) == Status::ok) {
    clouds.push_back(to_cloud(frame));
  }
  return clouds;
}

Clouds parse_csv(const std::string& path) {
  std::ifstream file(path);
  std::string row;
  std::getline(file, row);
  if (!row.starts_with("frame,x,y,z,intensity,sensor_time_ns,tag,line")) {
    throw std::runtime_error(path + " has the header " + row);
  }
  Clouds clouds;
  while (std::getline(file, row)) {
    char* at = row.data();
    const auto integer = [&] { return std::strtoll(at + 1, &at, 10); };
    const auto real = [&] { return std::strtod(at + 1, &at); };
    const std::size_t frame = std::strtoul(at, &at, 10);
    clouds.resize(std::max(clouds.size(), frame + 1));
    clouds[frame].points.push_back({real(), real(), real(), real(), integer(),
                                    static_cast<int>(integer()), static_cast<int>(integer()),
                                    static_cast<int>(integer())});
    ++clouds[frame].header.points;
  }
  return clouds;
}

Points decode_plainly(const Traffic& traffic, double firing_ns, int lines) {
  Points points;
  for (const Sent& sent : traffic) {
    const Layout layout = layouts.at(sent.bytes[9]);
    for (int k = 0; k < layout.samples; ++k) {
      for (int index = 0; index < layout.returns; ++index) {
        Point point = decode_return(
            sent.bytes[9], ByteSpan(sent.bytes).subspan(18 + k * layout.sample_bytes), index);
        point.time_ns = sent.stamp().count() + std::llround(k * firing_ns);
        point.line = k % lines;
        point.return_number = index + 1;
        if (point.x != 0 || point.y != 0 || point.z != 0) {
          points.push_back(point);
        }
      }
    }
  }
  return points;
}

Points decode_gen2_plainly(const Traffic& traffic, int lines) {
  Points points;
  for (const Sent& sent : traffic) {
    const ByteSpan bytes = sent.bytes;
    const int type = bytes[10];
    const int count = type == 0 ? 0 : load<std::uint16_t>(bytes, 5);
    for (int k = 0; k < count; ++k) {
      const ByteSpan sample = bytes.subspan(36 + k * std::array{0, 14, 8, 10}.at(type));
      const auto cm = [&](std::size_t at) { return load<std::int16_t>(sample, at) / 100.0; };
      Point point = type == 2
                        ? Point{cm(0), cm(2), cm(4), static_cast<double>(sample[6]), 0, sample[7]}
                        : decode_return(type == 1 ? 2 : 3, sample, 0);
      point.time_ns = load<std::int64_t>(bytes, 28) +
                      std::llround(k * load<std::uint16_t>(bytes, 3) * 100.0 / (count - 1));
      point.line = k % lines;
      if (point.x != 0 || point.y != 0 || point.z != 0) {
        points.push_back(point);
      }
    }
  }
  return points;
}

std::string difference(const Points& actual, const Points& expected, double tolerance_m) {
  if (actual.size() != expected.size() || expected.empty()) {
    return fmt::format("{} points, and {} were expected", actual.size(), expected.size());
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Point& a = actual[i];
    const Point& b = expected[i];
    const bool near = std::hypot(a.x - b.x, a.y - b.y, a.z - b.z) <= tolerance_m;
    if (!near || std::abs(a.intensity - b.intensity) > 5e-5 || a.sensor != b.sensor ||
        std::abs(a.time_ns - b.time_ns) > 1 || a.tag != b.tag || a.line != b.line) {
      return fmt::format("point {} is {} and should be {}", i, describe(a), describe(b));
    }
  }
  return "";
}

bool frame_comes(Reader reader, Frame& frame,
                 const std::function<bool(const lidard_frame_header&)>& wanted) {
  return eventually(
      [&] {
        return reader.read(frame, 100ms) == Status::ok &&
               (frame.header().flags & LIDARD_FRAME_PARTIAL) == 0 &&
               (!wanted || wanted(frame.header()));
      },
      30s);
}

}  // namespace lidard::test
