// Points in a form that is easy to compare, and a second decoder to compare them with.
#pragma once

#include <functional>
#include <lidard/client.hpp>
#include <map>

#include "tests/support/traffic.hpp"

namespace lidard::test {

struct Point {
  double x, y, z;
  double intensity;
  std::int64_t time_ns;
  int tag;
  int line;
  int sensor = 0;
  int return_number = 0;  ///< Only `decode_plainly` gives it, and `difference` ignores it.
};

using Points = std::vector<Point>;

struct Cloud {
  lidard_frame_header header{};
  Points points;
  std::map<std::string, std::vector<double>> sections;  ///< Those that are not in `points`.
};

using Clouds = std::vector<Cloud>;

Cloud to_cloud(const FrameView& frame);
Points joined(const Clouds& clouds);

/// One header field of every frame.
std::vector<std::uint32_t> each(const Clouds& clouds, std::uint32_t lidard_frame_header::* field);

std::uint64_t total(const Clouds& clouds, std::uint32_t lidard_frame_header::* field);

double root_mean_square(const Points& points, const std::function<double(const Point&)>& value);

/// Waits for a frame that is not partial and is as wanted. False if none comes.
bool frame_comes(Reader reader, Frame& frame,
                 const std::function<bool(const lidard_frame_header&)>& wanted = nullptr);

/// Fewer than `count` if the stream falls silent for long.
Clouds read_clouds(Reader& reader, std::size_t count);

/// Only the headers' point counts are filled in.
Clouds parse_csv(const std::string& path);

/// The real returns, decoded in doubles straight from the protocol's tables.
Points decode_plainly(const Traffic& traffic, double firing_ns = 1e9 / 240'000, int lines = 6);

Points decode_gen2_plainly(const Traffic& traffic, int lines);

/// Empty if the points agree; else the first difference. The default tolerance is a few times a
/// float's spacing at 40 m. Times may differ by the 1 ns of rounding, and mean intensities by a
/// float's.
std::string difference(const Points& actual, const Points& expected, double tolerance_m = 2e-5);

}  // namespace lidard::test
