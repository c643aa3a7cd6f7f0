// Frames as a picture: their meshes, shaded, or else their points.
#include <Eigen/Geometry>
#include <algorithm>
#include <optional>

#include "client_lib/export/camera_picture.hpp"
#include "client_lib/export/canvas.hpp"
#include "client_lib/export/formats.hpp"
#include "client_lib/export/legend.hpp"
#include "client_lib/export/output_file.hpp"

namespace lidard {
namespace {

using Eigen::Vector3f;

/// Frames are held until they have this many points, so that every sensor has a say in the view.
constexpr std::size_t points_for_a_view = 200'000;

struct Shape {
  std::vector<lidard_point> points;
  std::vector<float> normals;
  std::vector<std::uint32_t> triangles;
};

Vector3f position(const lidard_point& p) { return {p.x, p.y, p.z}; }

struct Interval {
  float low, high;

  float middle() const { return (low + high) / 2; }
  float length() const { return std::max(high - low, 1e-3F); }
};

/// Of the points' values, without this share at each end.
template <class Value>
Interval bulk_of(const std::vector<lidard_point>& points, float share, const Value& value) {
  std::vector<float> values;
  for (const lidard_point& point : points) {
    if (const float each = value(point); std::isfinite(each)) {
      values.push_back(each);
    }
  }
  if (values.empty()) {
    return {0, 0};
  }
  const auto cut = static_cast<std::ptrdiff_t>(share * static_cast<float>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + cut);
  const float low = values.begin()[cut];
  std::ranges::nth_element(values, values.end() - 1 - cut);
  return {low, values.rbegin()[cut]};
}

/// Whether the points lie all around the sensor, so that it has no one line of sight.
bool surround(const std::vector<lidard_point>& points, const Vector3f& sensor) {
  std::array<std::size_t, 8> octants{};
  for (const lidard_point& point : points) {
    const Vector3f to = position(point) - sensor;
    ++octants.at((to.x() < 0 ? 4 : 0) + (to.y() < 0 ? 2 : 0) +
                 (std::abs(to.x()) < std::abs(to.y()) ? 1 : 0));
  }
  return std::ranges::count_if(octants,
                               [&](std::size_t each) { return each > points.size() / 100; }) > 5;
}

/// A camera a little above and to the right of the sensor's line of sight, which shows depth
/// without showing mostly shadows. Points all around are seen along +x, from higher up.
class View {
 public:
  View(const std::vector<lidard_point>& points, const Vector3f& sensor, Colouring colouring)
      : colouring_(colouring) {
    Vector3f centre;
    for (int axis = 0; axis < 3; ++axis) {
      centre[axis] =
          bulk_of(points, 0.05F, [&](const auto& p) { return position(p)[axis]; }).middle();
    }
    const float radius =
        bulk_of(points, 0.05F, [&](const auto& p) { return (position(p) - centre).norm(); }).high;
    const bool is_around = surround(points, sensor);
    const float heading =
        is_around ? 0 : std::atan2(centre.y() - sensor.y(), centre.x() - sensor.x());
    axes_ = Eigen::AngleAxisf(heading + 0.2F, Vector3f::UnitZ()) *
            Eigen::AngleAxisf(is_around ? 0.6F : 0.25F, Vector3f::UnitY());
    distance_ = 2.5F * radius + 0.1F;
    eye_ = centre - axes_.col(0) * distance_;
    across_ = bulk_of(points, 0.005F, [&](const auto& p) { return seen(p).y(); });
    upward_ = bulk_of(points, 0.005F, [&](const auto& p) { return seen(p).z(); });
    scale_ = 0.88F * std::min(Canvas::width / across_.length(), Canvas::height / upward_.length());
    shades_ = bulk_of(points, 0.02F, [&](const auto& p) { return shade(p); });
  }

  void draw(const Shape& shape, Canvas& canvas) const {
    std::vector<Canvas::Vertex> vertices;
    vertices.reserve(shape.points.size());
    const Vector3f lamp = axes_ * Vector3f(-0.7F, 0.4F, 0.6F);
    for (const lidard_point& point : shape.points) {
      const float light =
          shape.triangles.empty()
              ? 1
              : 0.35F + 0.7F * std::abs(lamp.dot(Vector3f(&shape.normals[3 * vertices.size()])));
      const Vector3f at = seen(point);
      vertices.push_back({Canvas::width / 2.0F - scale_ * (at.y() - across_.middle()),
                          Canvas::height / 2.0F - scale_ * (at.z() - upward_.middle()), at.x(),
                          colour_at((shade(point) - shades_.low) / shades_.length()) * light});
    }
    for (std::size_t i = 0; i < shape.triangles.size(); i += 3) {
      canvas.draw_triangle(vertices[shape.triangles[i]], vertices[shape.triangles[i + 1]],
                           vertices[shape.triangles[i + 2]]);
    }
    if (shape.triangles.empty()) {
      std::ranges::for_each(vertices, [&](const Canvas::Vertex& each) { canvas.draw_point(each); });
    }
  }

  /// Its scale holds at the middle of the points.
  void add_legend(Canvas& canvas) const { draw_legend(canvas, axes_, scale_ / distance_); }

 private:
  /// 1, left and up, each divided by the depth.
  Vector3f seen(const lidard_point& point) const {
    const Vector3f offset = axes_.transpose() * (position(point) - eye_);
    return Vector3f(1, offset.y(), offset.z()) / offset.x();
  }

  float shade(const lidard_point& point) const {
    return colouring_ == Colouring::reflectivity ? point.intensity : point.z;
  }

  Colouring colouring_;
  Eigen::Matrix3f axes_;
  Vector3f eye_;
  Interval across_{}, upward_{}, shades_{};
  float scale_ = 1;
  float distance_ = 1;  ///< From the eye to the middle of the points.
};

class Picture final : public FrameFile {
 public:
  Picture(const std::string& path, Colouring colouring) : file_(path), colouring_(colouring) {}

  void add(const FrameView& frame, FrameLabel /*label*/) override {
    if (colouring_ == Colouring::usual) {
      colouring_ = frame.section<float>("depth").empty() ? Colouring::height : Colouring::depth;
    }
    if (colouring_ >= Colouring::depth) {
      if (overlay_.empty()) {
        overlay_ = draw_depth(frame, colouring_ == Colouring::depth ? "depth" : "dense_depth");
      }
      return;
    }
    if (const auto origins = frame.section<float>("sensor_origin"); origins.size() >= 3) {
      sensor_ = Vector3f(origins.data());
    }
    const auto copy = [](auto values) { return std::vector(values.begin(), values.end()); };
    if (!frame.points().empty()) {
      held_.push_back({copy(frame.points()), copy(frame.normals()), copy(frame.triangles())});
      points_ += frame.points().size();
    }
    if (points_ >= points_for_a_view) {
      draw_held();
    }
  }

  void commit() override {
    draw_held();
    file_.append(overlay_.empty() ? canvas_.to_png() : overlay_);
    file_.commit();
  }

 private:
  void draw_held() {
    if (!view_) {
      std::vector<lidard_point> all;
      for (const Shape& shape : held_) {
        all.insert(all.end(), shape.points.begin(), shape.points.end());
      }
      view_.emplace(all, sensor_, colouring_).add_legend(canvas_);
    }
    for (const Shape& shape : held_) {
      view_->draw(shape, canvas_);
    }
    held_.clear();
  }

  OutputFile file_;
  Colouring colouring_;
  Canvas canvas_;
  std::string overlay_;  ///< Of the first frame.
  Vector3f sensor_ = Vector3f::Zero();
  std::vector<Shape> held_;
  std::size_t points_ = 0;
  std::optional<View> view_;
};

}  // namespace

std::unique_ptr<FrameFile> open_picture(const std::string& path, Colouring colouring) {
  return std::make_unique<Picture>(path, colouring);
}

}  // namespace lidard
