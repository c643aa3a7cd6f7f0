// `lidarctl watch` on a terminal: figures and a view from above, redrawn in place.
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <deque>

#include "client_lib/lidarctl/commands.hpp"
#include "shm_protocol/clock.hpp"
#include "shm_protocol/frame_layout.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

using Lines = std::vector<std::string>;

/// The first of 1, 2.5, 5, 10 and so on that holds nearly all points.
float reach_of(std::span<const lidard_point> points) {
  for (float decade = 1;; decade *= 10) {
    for (const float reach : {decade, 2.5F * decade, 5 * decade}) {
      const auto outside = std::ranges::count_if(points, [&](const lidard_point& p) {
        return std::max(std::abs(p.x), std::abs(p.y)) > reach;
      });
      if (std::cmp_less_equal(outside * 20, points.size()) || reach > 500) {
        return reach;
      }
    }
  }
}

/// In Braille characters, whose 2×4 dots are about square.
Lines view_from_above(std::span<const lidard_point> points, int rows) {
  const float reach = reach_of(points);
  const auto dots = static_cast<float>(4 * rows);
  std::vector<std::vector<std::uint8_t>> cells(rows, std::vector<std::uint8_t>(2UL * rows));
  constexpr std::array<std::array<std::uint8_t, 2>, 4> bits{{{1, 8}, {2, 16}, {4, 32}, {64, 128}}};
  for (const lidard_point& p : points) {
    const float down = (1 - p.x / reach) / 2 * dots;
    const float right = (1 - p.y / reach) / 2 * dots;
    if (down >= 0 && down < dots && right >= 0 && right < dots) {
      const auto row = static_cast<std::size_t>(down);
      const auto column = static_cast<std::size_t>(right);
      cells[row / 4][column / 2] |= bits[row % 4][column % 2];
    }
  }
  Lines lines{fmt::format("from above, x up, to {:g} m each way", reach)};
  for (int row = 0; row < rows; ++row) {
    std::string& line = lines.emplace_back();
    for (int column = 0; const std::uint8_t cell : cells[row]) {
      const bool is_origin = row == rows / 2 && column++ == rows;
      line += is_origin ? "+"
                        : std::string{'\xE2', static_cast<char>(0xA0U | cell >> 6U),
                                      static_cast<char>(0x80U | (cell & 63U))};
    }
  }
  return lines;
}

class LiveView {
 public:
  void add(const Frame& frame, bool is_last) {
    const Nanos now = steady_now();
    const lidard_frame_header& header = frame.header();
    recent_.push_back({now, utc_now() - Nanos(header.received_host_ns)});
    while (recent_.size() > 2 && now - recent_.front().time > 2s) {
      recent_.pop_front();
    }
    lost_ += header.lost_datagrams;
    missed_ += frame.missed();
    restarts_ += frame.restarted() ? 1 : 0;
    if (now >= next_drawing_ || is_last) {
      next_drawing_ = now + 90ms;
      draw(describe(frame));
    }
  }

  void wait(const std::string& reason) {
    recent_.clear();
    draw({"waiting: " + reason});
  }

 private:
  struct Arrival {
    Nanos time, latency;
  };

  static winsize window() {
    winsize size{};
    ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row == 0 ? winsize{24, 80} : size;
  }

  Lines describe(const Frame& frame) const {
    const lidard_frame_header& header = frame.header();
    const double span_s = std::max(to_seconds(recent_.back().time - recent_.front().time), 1e-9);
    Lines lines{
        fmt::format("frame {}   {:.1f} Hz   latency {} µs, at worst {}", header.sequence,
                    static_cast<double>(recent_.size() - 1) / span_s, recent_.back().latency / 1us,
                    std::ranges::max(recent_, {}, &Arrival::latency).latency / 1us),
        fmt::format("sensor time {:.3f} s ({}, sync {})   epoch {}",
                    to_seconds(Nanos(header.start_sensor_ns)), time_source_name(header.time_source),
                    time_sync_name(header.time_sync), header.epoch),
        fmt::format("so far: {} datagrams lost, {} frames missed, {} restarts", lost_, missed_,
                    restarts_)};
    if (const auto gyro = frame.section<float>("angular_velocity"); !gyro.empty()) {
      lines.push_back(fmt::format("{:+8.3f} rad/s", fmt::join(gyro, " ")));
      lines.push_back(fmt::format("{:+8.3f} m/s²",
                                  fmt::join(frame.section<float>("linear_acceleration"), " ")));
      return lines;
    }
    std::string& content = lines.emplace_back(fmt::format("{} points of", header.points));
    for (std::size_t i = 0; !frame.sensor_name(i).empty() && i < 64; ++i) {
      content += fmt::format(" {}{}", quote(frame.sensor_name(i)),
                             (header.missing_sensors >> i & 1U) != 0 ? " (missing)" : "");
    }
    if (const int rows = std::min({window().ws_row - 7, window().ws_col / 2, 40}); rows >= 4) {
      std::ranges::move(view_from_above(frame.points(), rows), std::back_inserter(lines));
    }
    return lines;
  }

  /// Over the last drawing, with wrapping off meanwhile. No mode outlasts the call.
  void draw(const Lines& lines) {
    fmt::print("{}\x1b[?7l{}\x1b[K\n\x1b[J\x1b[?7h",
               drawn_ > 0 ? fmt::format("\x1b[{}F", drawn_) : "", fmt::join(lines, "\x1b[K\n"));
    std::fflush(stdout);
    drawn_ = lines.size();
  }

  std::deque<Arrival> recent_;
  std::uint64_t lost_ = 0, missed_ = 0, restarts_ = 0;
  Nanos next_drawing_{};
  std::size_t drawn_ = 0;
};

}  // namespace

int watch_live(const Target& target) {
  LiveView view;
  std::uint64_t count = 0;
  follow(
      target, [&](const Frame& frame) { view.add(frame, ++count == target.frames); },
      [&](const std::string& reason) { view.wait(reason); });
  return 0;
}

}  // namespace lidard
