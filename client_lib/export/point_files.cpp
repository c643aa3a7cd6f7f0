// Frames as CSV, PCD and PLY.
#include <fmt/compile.h>

#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <vector>

#include <future>
#include "client_lib/export/formats.hpp"
#include "client_lib/export/output_file.hpp"

namespace lidard {
namespace {

static_assert(std::endian::native == std::endian::little);

/// A point of PCD and of PLY. Time is a double because PLY has no 64-bit integer.
struct [[gnu::packed]] Record {
  lidard_point point;
  double timestamp;
  std::uint8_t tag, line, sensor;
};

using Normal = std::array<float, 3>;

struct [[gnu::packed]] Face {
  std::uint8_t count;
  std::uint32_t a, b, c;
};

template <class Value>
char* put(char* out, const Value& value) {
  std::memcpy(out, &value, sizeof(value));
  return out + sizeof(value);
}

/// Spaces that make up for the digits that a count lacks. They go into a comment, so that a header
/// can be rewritten once the counts are known.
std::string padding(std::uint64_t count) {
  std::string spaces(20 - std::to_string(count).size(), ' ');
  return spaces;
}

class PointFile final : public FrameFile {
 public:
  PointFile(const std::string& path, Format format) : path_(path), format_(format), file_(path) {}

  void add(const FrameView& frame, FrameLabel label) override {
    const bool has_mesh = frame.normals().data() != nullptr && format_ != Format::csv;
    const bool has_colour =
        frame.section<std::uint8_t>("colour").data() != nullptr && format_ != Format::csv;
    if (!has_mesh_) {
      has_mesh_ = has_mesh;
      has_colour_ = has_colour;
      file_.append(header());
    } else if (has_mesh_ != has_mesh || has_colour_ != has_colour) {
      throw std::runtime_error("some frames for " + path_ +
                               " have a mesh or colours and some have none");
    }
    append_meanwhile(format_ == Format::csv ? encode_rows(frame, label)
                                            : encode_records(frame, label));
    if (has_mesh && format_ == Format::ply) {
      add_faces(frame.triangles(), frame.points().size());
    }
    points_ += frame.points().size();
  }

  void commit() override {
    finish_appending();
    if (faces_file_) {
      faces_file_->read_back([this](std::string_view bytes) { file_.append(bytes); });
    }
    file_.overwrite_start(header());
    file_.commit();
  }

 private:
  /// Writing takes the kernel about as long as all else takes us, so the two overlap.
  void append_meanwhile(std::string_view in_scratch) {
    finish_appending();
    std::swap(scratch_, being_written_);
    appending_ = std::async(std::launch::async, [this, in_scratch] { file_.append(in_scratch); });
  }

  void finish_appending() {
    if (appending_.valid()) {
      appending_.get();
    }
  }

  std::string header() const {
    const auto with_mesh = [&](const std::string& text) { return has_mesh_ == true ? text : ""; };
    const auto with_colour = [&](const char* text) { return has_colour_ ? text : ""; };
    if (format_ == Format::csv) {
      return "frame,x,y,z,intensity,sensor_time_ns,tag,line,sensor\n";
    }
    if (format_ == Format::pcd) {
      return fmt::format(
          "# .PCD v0.7, written by lidard{1}{1}\nVERSION 0.7\n"
          "FIELDS x y z intensity timestamp tag line sensor{2}\nSIZE 4 4 4 4 8 1 1 1{3}\n"
          "TYPE F F F F F U U U{4}\nCOUNT 1 1 1 1 1 1 1 1{5}\nWIDTH {0}\nHEIGHT 1\n"
          "VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {0}\nDATA binary\n",
          points_, padding(points_),
          with_colour(" rgb visibility") + with_mesh(" normal_x normal_y normal_z"),
          with_colour(" 4 1") + with_mesh(" 4 4 4"), with_colour(" F U") + with_mesh(" F F F"),
          with_colour(" 1 1") + with_mesh(" 1 1 1"));
    }
    return fmt::format(
        "ply\nformat binary_little_endian 1.0\ncomment written by lidard{1}{2}\nelement vertex "
        "{0}\n"
        "property float x\nproperty float y\nproperty float z\nproperty float intensity\n"
        "property double timestamp\nproperty uchar tag\nproperty uchar line\n"
        "property uchar sensor\n{3}end_header\n",
        points_, padding(points_), with_mesh(padding(faces_)),
        with_colour("property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar "
                    "visibility\n") +
            with_mesh(fmt::format(
                "property float nx\nproperty float ny\nproperty float nz\nelement face {}\n"
                "property list uchar int vertex_indices\n",
                faces_)));
  }

  char* room_for(std::size_t bytes) {
    scratch_.resize(std::max(scratch_.size(), bytes));
    return scratch_.data();
  }

  /// Calls `write(out, index, sensor_time_ns, record)`, which returns its end, for every point.
  template <class Write>
  std::string_view encode(const FrameView& frame, FrameLabel label, std::size_t max_bytes_each,
                          const Write& write) {
    const auto points = frame.points();
    const auto times = frame.time_offsets_ns();
    const auto tags = frame.tags();
    const auto lines = frame.lines();
    const auto sensors = frame.sensors();
    const auto start_ns =
        static_cast<std::uint64_t>(frame.header().start_sensor_ns);  // Sums may wrap.
    char* out = room_for(points.size() * max_bytes_each);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto time_ns = static_cast<std::int64_t>(start_ns + times[i]);
      out = write(out, i, time_ns,
                  Record{points[i], static_cast<double>(time_ns) / 1e9, tags[i], lines[i],
                         sensors.empty() ? label.sensor : sensors[i]});
    }
    return {scratch_.data(), out};
  }

  std::string_view encode_rows(const FrameView& frame, FrameLabel label) {
    constexpr std::size_t longest_row = 160;
    return encode(frame, label, longest_row,
                  [&](char* out, std::size_t, std::int64_t time_ns, const Record& r) {
                    const lidard_point p = r.point;
                    return fmt::format_to(out, FMT_COMPILE("{},{},{},{},{},{},{},{},{}\n"),
                                          label.number, p.x, p.y, p.z, p.intensity, time_ns,
                                          unsigned{r.tag}, unsigned{r.line}, unsigned{r.sensor});
                  });
  }

  std::string_view encode_records(const FrameView& frame, FrameLabel label) {
    const auto normals = frame.normals();
    const auto colours = frame.section<std::uint8_t>("colour");
    const auto visibility = frame.section<std::uint8_t>("visibility");
    return encode(frame, label, sizeof(Record) + sizeof(Normal) + 5,
                  [&](char* out, std::size_t i, std::int64_t, const Record& record) {
                    out = put(out, record);
                    if (!colours.empty() && !visibility.empty()) {
                      const std::array rgb{colours[3 * i], colours[3 * i + 1], colours[3 * i + 2]};
                      // PCL keeps 0x00RRGGBB in the bits of a float.
                      out = format_ == Format::ply
                                ? put(out, rgb)
                                : put(out, std::array{rgb[2], rgb[1], rgb[0], std::uint8_t{0}});
                      out = put(out, visibility[i]);
                    }
                    return normals.empty() ? out
                                           : put(out, Normal{normals[3 * i], normals[3 * i + 1],
                                                             normals[3 * i + 2]});
                  });
  }

  /// All faces follow all points, so they wait in a file of their own.
  void add_faces(std::span<const std::uint32_t> indices, std::size_t points) {
    if (points_ + points > INT32_MAX) {
      throw std::runtime_error(
          path_ + " would have more points than PLY's faces can number: put {frame} in its name");
    }
    const auto first = static_cast<std::uint32_t>(points_);
    char* out = room_for(indices.size() / 3 * sizeof(Face));
    for (std::size_t i = 0; i < indices.size(); i += 3) {
      out = put(out, Face{3, first + indices[i], first + indices[i + 1], first + indices[i + 2]});
    }
    (faces_file_ ? *faces_file_ : faces_file_.emplace(path_)).append({scratch_.data(), out});
    faces_ += indices.size() / 3;
  }

  std::string path_;
  Format format_;
  OutputFile file_;
  std::optional<OutputFile> faces_file_;
  std::optional<bool> has_mesh_;
  bool has_colour_ = false;
  std::vector<char> scratch_;
  std::vector<char> being_written_;
  std::uint64_t points_ = 0;
  std::uint64_t faces_ = 0;
  std::future<void> appending_;  ///< Last, so that it ends before what it uses.
};

}  // namespace

std::unique_ptr<FrameFile> open_point_file(const std::string& path, Format format) {
  return std::make_unique<PointFile>(path, format);
}

}  // namespace lidard
