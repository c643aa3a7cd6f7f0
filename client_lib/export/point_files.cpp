// Frames as CSV, PCD and PLY.
#include <fmt/compile.h>

#include <optional>

#include "client_lib/export/appender.hpp"
#include "client_lib/export/formats.hpp"
#include "shm_protocol/packed.hpp"

namespace lidard {
namespace {

struct Record {
  lidard_point point;
  std::int64_t time_ns;
  std::uint8_t tag, line, sensor;
};

constexpr std::size_t record_bytes = 27;
constexpr std::size_t face_bytes = 13;

/// A point of PCD and of PLY. Time is a double because PLY has no 64-bit integer.
char* put_record(char* out, const Record& r) {
  return put_packed(out, r.point, static_cast<double>(r.time_ns) / 1e9, r.tag, r.line, r.sensor);
}

/// Calls `write(out, index, record)`, which returns its end, for every point.
template <class Write>
void append_points(Appender& to, const FrameView& frame, FrameLabel label,
                   std::size_t max_bytes_each, Write write) {
  to.append(frame.points().size() * max_bytes_each, [&](char* out) {
    // Copies, so that the compiler knows that no store changes them.
    const Write each = write;
    const auto points = frame.points();
    const auto times = frame.time_offsets_ns();
    const auto tags = frame.tags();
    const auto lines = frame.lines();
    const auto sensors = frame.sensors();
    const std::uint8_t sensor = label.sensor;
    const auto start_ns =
        static_cast<std::uint64_t>(frame.header().start_sensor_ns);  // Sums may wrap.
    for (std::size_t i = 0; i < points.size(); ++i) {
      out = each(out, i,
                 Record{points[i], static_cast<std::int64_t>(start_ns + times[i]), tags[i],
                        lines[i], sensors.empty() ? sensor : sensors[i]});
    }
    return out;
  });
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
    if (format_ == Format::csv) {
      add_rows(frame, label);
    } else {
      add_records(frame, label);
    }
    if (has_mesh && format_ == Format::ply) {
      add_faces(frame.triangles(), frame.points().size());
    }
    points_ += frame.points().size();
  }

  void commit() override {
    points_out_.flush();
    if (faces_) {
      faces_->out.flush();
      faces_->file.read_back([this](std::string_view bytes) { file_.append(bytes); });
    }
    file_.overwrite_start(header());
    file_.commit();
  }

 private:
  /// All faces follow all points, so they wait in a file of their own.
  struct Faces {
    explicit Faces(const std::string& path) : file(path) {}

    OutputFile file;
    Appender out{file};
  };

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
        points_, padding(points_), with_mesh(padding(face_count_)),
        with_colour("property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uchar "
                    "visibility\n") +
            with_mesh(fmt::format(
                "property float nx\nproperty float ny\nproperty float nz\nelement face {}\n"
                "property list uchar int vertex_indices\n",
                face_count_)));
  }

  void add_rows(const FrameView& frame, FrameLabel label) {
    constexpr std::size_t longest_row = 160;
    append_points(points_out_, frame, label, longest_row,
                  [number = label.number](char* out, std::size_t, const Record& r) {
                    const lidard_point& p = r.point;
                    return fmt::format_to(out, FMT_COMPILE("{},{},{},{},{},{},{},{},{}\n"), number,
                                          p.x, p.y, p.z, p.intensity, r.time_ns, unsigned{r.tag},
                                          unsigned{r.line}, unsigned{r.sensor});
                  });
  }

  void add_records(const FrameView& frame, FrameLabel label) {
    const auto normals = frame.normals();
    const auto colours = frame.section<std::uint8_t>("colour");
    const auto visibility = frame.section<std::uint8_t>("visibility");
    const bool has_colour = !colours.empty() && !visibility.empty();
    if (!has_colour && normals.empty()) {  // The usual case gets a loop with no branches.
      append_points(points_out_, frame, label, record_bytes,
                    [](char* out, std::size_t, const Record& r) { return put_record(out, r); });
      return;
    }
    const bool is_ply = format_ == Format::ply;
    constexpr std::size_t longest_record = record_bytes + 5 + 3 * sizeof(float);
    append_points(points_out_, frame, label, longest_record,
                  [=](char* out, std::size_t i, const Record& record) {
                    out = put_record(out, record);
                    if (has_colour) {
                      const std::uint8_t* rgb = &colours[3 * i];
                      // PCL keeps 0x00RRGGBB in the bits of a float.
                      out = is_ply ? put_packed(out, rgb[0], rgb[1], rgb[2], visibility[i])
                                   : put_packed(out, rgb[2], rgb[1], rgb[0], '\0', visibility[i]);
                    }
                    return normals.empty() ? out
                                           : put_packed(out, normals[3 * i], normals[3 * i + 1],
                                                        normals[3 * i + 2]);
                  });
  }

  void add_faces(std::span<const std::uint32_t> indices, std::size_t points) {
    if (points_ + points > INT32_MAX) {
      throw std::runtime_error(
          path_ + " would have more points than PLY's faces can number: put {frame} in its name");
    }
    const auto first = static_cast<std::uint32_t>(points_);
    (faces_ ? *faces_ : faces_.emplace(path_))
        .out.append(indices.size() / 3 * face_bytes, [&](char* out) {
          for (std::size_t i = 0; i < indices.size(); i += 3) {
            out = put_packed(out, '\3', first + indices[i], first + indices[i + 1],
                             first + indices[i + 2]);
          }
          return out;
        });
    face_count_ += indices.size() / 3;
  }

  std::string path_;
  Format format_;
  OutputFile file_;
  Appender points_out_{file_};
  std::optional<Faces> faces_;
  std::optional<bool> has_mesh_;
  bool has_colour_ = false;
  std::uint64_t points_ = 0;
  std::uint64_t face_count_ = 0;
};

}  // namespace

std::unique_ptr<FrameFile> open_point_file(const std::string& path, Format format) {
  return std::make_unique<PointFile>(path, format);
}

}  // namespace lidard
