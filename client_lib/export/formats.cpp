#include "client_lib/export/formats.hpp"

#include <fmt/compile.h>
#include <strings.h>

#include <array>
#include <bit>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Calls `write(out, point, sensor_time_ns, tag, line, sensor)`, which returns its end, for every
/// point.
template <class Write>
std::string_view encode_points(const FrameView& frame, FrameLabel label, std::size_t max_bytes_each,
                               std::vector<char>& scratch, const Write& write) {
  const auto points = frame.points();
  const auto times = frame.time_offsets_ns();
  const auto tags = frame.tags();
  const auto lines = frame.lines();
  const auto sensors = frame.sensors();
  const std::int64_t start_ns = frame.header().start_sensor_ns;
  scratch.resize(std::max(scratch.size(), points.size() * max_bytes_each));
  char* out = scratch.data();
  for (std::size_t i = 0; i < points.size(); ++i) {
    out = write(out, points[i], start_ns + times[i], tags[i], lines[i],
                sensors.empty() ? label.sensor : sensors[i]);
  }
  return {scratch.data(), out};
}

std::string csv_header(std::uint64_t /*points*/) {
  return "frame,x,y,z,intensity,sensor_time_ns,tag,line,sensor\n";
}

std::string_view encode_csv(const FrameView& frame, FrameLabel label, std::vector<char>& scratch) {
  constexpr std::size_t longest_row = 160;
  return encode_points(frame, label, longest_row, scratch,
                       [&](char* out, const lidard_point& p, std::int64_t time_ns, unsigned tag,
                           unsigned line, unsigned sensor) {
                         return fmt::format_to(out, FMT_COMPILE("{},{},{},{},{},{},{},{},{}\n"),
                                               label.number, p.x, p.y, p.z, p.intensity, time_ns,
                                               tag, line, sensor);
                       });
}

/// A record of PCD and of PLY. Time is a double because PLY has no 64-bit integer.
struct [[gnu::packed]] Record {
  float x, y, z, intensity;
  double timestamp;
  std::uint8_t tag, line, sensor;
};

std::string_view encode_records(const FrameView& frame, FrameLabel label,
                                std::vector<char>& scratch) {
  return encode_points(frame, label, sizeof(Record), scratch,
                       [&](char* out, const lidard_point& p, std::int64_t time_ns, std::uint8_t tag,
                           std::uint8_t line, std::uint8_t sensor) {
                         const Record record{
                             p.x, p.y,  p.z,   p.intensity, static_cast<double>(time_ns) / 1e9,
                             tag, line, sensor};
                         std::memcpy(out, &record, sizeof(record));
                         return out + sizeof(record);
                       });
}

/// Spaces that make up for the digits that `points` lacks. They go into a comment.
std::string padding(std::uint64_t points) {
  std::string spaces(20 - std::to_string(points).size(), ' ');
  return spaces;
}

std::string pcd_header(std::uint64_t points) {
  return fmt::format(
      "# .PCD v0.7, written by lidard{1}{1}\nVERSION 0.7\n"
      "FIELDS x y z intensity timestamp tag line sensor\nSIZE 4 4 4 4 8 1 1 1\n"
      "TYPE F F F F F U U U\nCOUNT 1 1 1 1 1 1 1 1\nWIDTH {0}\nHEIGHT 1\n"
      "VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {0}\nDATA binary\n",
      points, padding(points));
}

std::string ply_header(std::uint64_t points) {
  return fmt::format(
      "ply\nformat binary_little_endian 1.0\ncomment written by lidard{1}\nelement vertex {0}\n"
      "property float x\nproperty float y\nproperty float z\nproperty float intensity\n"
      "property double timestamp\nproperty uchar tag\nproperty uchar line\n"
      "property uchar sensor\nend_header\n",
      points, padding(points));
}

constexpr std::array<Format, 3> formats{{{".csv", csv_header, encode_csv},
                                         {".pcd", pcd_header, encode_records},
                                         {".ply", ply_header, encode_records}}};

}  // namespace

const Format& format_for(const std::string& path) {
  const std::string ending = std::filesystem::path(path).extension();
  for (const Format& format : formats) {
    if (::strcasecmp(ending.c_str(), std::string(format.ending).c_str()) == 0) {
      return format;
    }
  }
  throw std::invalid_argument("cannot tell the format of " + quote(path) +
                              ": end its name in .csv, .pcd or .ply");
}

}  // namespace lidard
