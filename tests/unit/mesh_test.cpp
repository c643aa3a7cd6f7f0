#include <Eigen/Geometry>
#include <numbers>
#include <set>

#include "tests/support/delaunay.hpp"
#include "tests/support/stage_test.hpp"

namespace lidard::test {
namespace {

using Eigen::Vector3d;
using Meshing = StageTest;

INSTANTIATE_TEST_SUITE_P(On, Meshing, testing::ValuesIn(device_names()), StageTest::device_of);

constexpr double radian_a_degree = std::numbers::pi / 180;
const Recipe meshed{.mesh = MeshCut{}};

struct Mesh {
  explicit Mesh(Cloud cloud) : frame(std::move(cloud)) {
    const std::vector<double>& indices = frame.sections.at("triangles");
    for (std::size_t i = 0; i < indices.size(); ++i) {
      (i % 3 == 0 ? triangles.emplace_back() : triangles.back()).at(i % 3) =
          static_cast<std::uint32_t>(indices[i]);
    }
  }

  Vector3d row(const char* section, std::size_t index) const {
    return Vector3d(&frame.sections.at(section).at(3 * index));
  }
  Vector3d at(std::size_t index) const {
    const Point& p = frame.points.at(index);
    return {p.x, p.y, p.z};
  }
  /// From its sensor.
  Vector3d ray(std::size_t index) const {
    return at(index) - row("sensor_origin", frame.points.at(index).sensor);
  }

  Vector3d area_vector(const Triangle& t) const {
    return (at(t[1]) - at(t[0])).cross(at(t[2]) - at(t[0])) / 2;
  }
  Vector3d centre(const Triangle& t) const { return (at(t[0]) + at(t[1]) + at(t[2])) / 3; }

  double solid_angle(const std::vector<Triangle>& some) const {
    double sum = 0;
    for (const auto& [a, b, c] : some) {
      sum += std::abs(ray(a).normalized().dot(ray(b).normalized().cross(ray(c).normalized()))) / 2;
    }
    return sum;
  }

  bool passes(const Triangle& t, const MeshCut& cut, double slack) const {
    return std::ranges::all_of(std::array{0, 1, 2}, [&](int i) {
      const Vector3d a = ray(t.at(i));
      const Vector3d b = ray(t.at((i + 1) % 3));
      const double angle = std::atan2(a.cross(b).norm(), a.dot(b)) + slack;
      return angle <= cut.edge_deg * radian_a_degree + 2 * slack &&
             std::abs(a.norm() - b.norm()) <=
                 cut.noise_m + cut.slope * std::min(a.norm(), b.norm()) * angle;
    });
  }

  /// The Delaunay triangles of the directions, after the cut. For one sensor without a pose.
  std::vector<Triangle> reference() const {
    std::vector<std::array<int, 2>> directions;
    directions.reserve(frame.points.size());
    for (const Point& p : frame.points) {
      directions.push_back({static_cast<int>(std::atan2(p.y, p.x) * 1e8),
                            static_cast<int>(std::atan2(p.z, std::hypot(p.x, p.y)) * 1e8)});
    }
    std::vector<Triangle> all = delaunay(directions);
    std::erase_if(all, [&](const Triangle& t) { return !passes(t, {}, 0); });
    return all;
  }

  std::set<std::uint32_t> vertices() const {
    std::set<std::uint32_t> used;
    for (const Triangle& t : triangles) {
      used.insert(t.begin(), t.end());
    }
    return used;
  }

  /// Empty, or the first promise that it breaks.
  std::string flaw(const MeshCut& cut = {}) const {
    std::set<std::pair<std::uint32_t, std::uint32_t>> edges;
    std::vector<Vector3d> sums(frame.points.size(), Vector3d::Zero());
    for (const Triangle& t : triangles) {
      if (area_vector(t).dot(ray(t[0])) >= 0) {
        return "a triangle faces away";
      }
      if (!passes(t, cut, 1e-6)) {
        return "a triangle fails the cut";
      }
      for (int i = 0; i < 3; ++i) {
        if (!edges.emplace(t.at(i), t.at((i + 1) % 3)).second) {
          return "an edge has two triangles on one side";
        }
        if (frame.points[t.at(i)].sensor != frame.points[t[0]].sensor) {
          return "a triangle joins two sensors";
        }
        sums[t.at(i)] += area_vector(t);
      }
    }
    std::size_t astray = 0;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (std::abs(row("normals", i).norm() - (sums[i].isZero(0) ? 0 : 1)) > 1e-5) {
        return "a normal has the wrong length";
      }
      astray += (row("normals", i) - sums[i].normalized()).norm() > 0.1 ? 1 : 0;
    }
    // Sums are of integers, which are coarse for a vertex that has only a sliver.
    return astray > sums.size() / 100 ? "normals differ from the triangles'" : "";
  }

  Cloud frame;
  std::vector<Triangle> triangles;
};

/// One datagram after another, with these points and then empty returns.
Traffic traffic_of(const std::vector<Vector3d>& points) {
  Traffic traffic = exact_traffic(2, points.size() / 96 + 9, 20s, {.empty_share = 1});
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector3i mm = (points[i] * 1000).array().round().cast<int>();
    std::memcpy(&traffic[i / 96].bytes[18 + i % 96 * 14], mm.data(), 12);
  }
  return traffic;
}

double distance_to_scene(const Vector3d& p) {
  const auto to_box = [&](const sim::Box& box) {
    const Eigen::Array3d outside =
        (Vector3d(box.low.data()) - p).cwiseMax(p - Vector3d(box.high.data()));
    return outside.maxCoeff() < 0 ? -outside.maxCoeff() : outside.max(0).matrix().norm();
  };
  return std::min({to_box(sim::yard), to_box(sim::crate),
                   std::abs((p - Vector3d(sim::ball_centre.data())).norm() - sim::ball_radius)});
}

double share_on_surfaces(const Mesh& mesh) {
  double on = 0;
  double all = 0;
  for (const Triangle& t : mesh.triangles) {
    const double area = mesh.area_vector(t).norm();
    // An even lattice over a parallelogram, with its far half folded onto the triangle.
    for (int i = 0; i < 34; ++i) {
      const Eigen::Array2d spot((i + 0.5) / 34, (i * 21 % 34 + 0.25) / 34);
      const Eigen::Array2d uv = spot.sum() > 1 ? Eigen::Array2d(1 - spot) : spot;
      const Vector3d p =
          (1 - uv.sum()) * mesh.at(t[0]) + uv[0] * mesh.at(t[1]) + uv[1] * mesh.at(t[2]);
      on += distance_to_scene(p) <= 3 * sim::Optics().noise_m ? area : 0;
      all += area;
    }
  }
  return on / all;
}

TEST_P(Meshing, CoversWhatDelaunayCoversForEveryModelAndRealData) {
  std::vector<Traffic> traffics = inputs();
  traffics.erase(traffics.begin(), traffics.begin() + 2);
  for (const LivoxModel& model : gen1::models) {
    traffics.push_back(simulate({.model = &model}, 100ms));
  }
  for (const Traffic& traffic : traffics) {
    for (const Cloud& frame : frames_of({traffic}, {meshed})) {
      const Mesh mesh(frame);
      EXPECT_EQ(mesh.flaw(), "");
      if (frame.points.size() > 1000) {
        EXPECT_NEAR(mesh.solid_angle(mesh.triangles) / mesh.solid_angle(mesh.reference()), 0.99,
                    0.03);
        EXPECT_GT(mesh.vertices().size(), frame.points.size() * 3 / 4);
      }
    }
  }
}

TEST_P(Meshing, LiesOnTheScenesSurfacesAndJoinsNoObjectToTheWall) {
  const Traffic traffic = simulate({}, 1s);
  const Recipe recipe{.period = 500ms, .mesh = MeshCut{}};
  for (const Cloud& frame : frames_of({traffic}, {recipe})) {
    EXPECT_GT(share_on_surfaces(Mesh(frame)), 0.99);
  }
  // After 100 ms the pattern still has gaps, and triangles that span one cut off the yard's
  // corners.
  const Mesh mesh(frames_of({traffic}, {meshed}).at(2));
  Mesh exact = mesh;
  exact.triangles = mesh.reference();
  EXPECT_GT(share_on_surfaces(mesh), share_on_surfaces(exact) - 0.003);
  for (const Triangle& t : mesh.triangles) {
    const auto has = [&](double reflectivity) {
      return std::ranges::any_of(
          t, [&](std::uint32_t i) { return mesh.frame.points[i].intensity == reflectivity; });
    };
    ASSERT_FALSE(has(60) && (has(120) || has(200)));
  }
}

TEST_P(Meshing, ARoad20MetresAheadOfASensor2MetresHighIsMeshed) {
  const Pose pose{.x_m = -15, .z_m = 0.5};
  const Mesh mesh(
      frames_of({simulate({.optics = {.pose = pose}}, 100ms)}, {meshed, {{"a", pose}}}).at(0));
  double area = 0;
  for (const Triangle& t : mesh.triangles) {
    const Vector3d c = mesh.centre(t);
    area += std::abs(c.x() - 5) < 1 && std::abs(c.y()) < 4 && c.z() < -1.4 ? mesh.area_vector(t).z()
                                                                           : 0;
  }
  EXPECT_NEAR(area, 2 * 8, 1.6);
}

TEST_P(Meshing, AFullCircleHasNoSeam) {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<Vector3d> points(23'000);
  for (Vector3d& point : points) {
    const double azimuth = uniform(random) * std::numbers::pi;
    point = 30 * Vector3d(std::cos(azimuth), std::sin(azimuth), 0.2 * uniform(random));
  }
  // Turned by its pose, so that neither frame's back can be the seam.
  const Mesh mesh(frames_of({traffic_of(points)}, {meshed, {{"a", {.yaw_deg = 77}}}}).at(0));
  EXPECT_EQ(mesh.flaw(), "");
  std::array<int, 1440> spanning{};
  const auto step_of = [&](std::uint32_t i) {
    return std::atan2(mesh.at(i).y(), mesh.at(i).x()) / radian_a_degree * 4;
  };
  for (const Triangle& t : mesh.triangles) {
    const double first = step_of(t[0]);
    const auto [low, high] = std::minmax({0.0, std::remainder(step_of(t[1]) - first, 1440),
                                          std::remainder(step_of(t[2]) - first, 1440)});
    for (auto step = std::lround(std::ceil(first + low));
         step <= std::lround(std::floor(first + high)); ++step) {
      ++spanning.at((step + 1440) % 1440);
    }
  }
  EXPECT_GT(std::ranges::min(spanning), 45);  // A meridian crosses about 80.
}

TEST_P(Meshing, EmptyTinyCollinearAndCoincidentInputsGiveAValidMesh) {
  std::vector<Vector3d> line;
  std::vector<Vector3d> ray;
  std::vector<Vector3d> lattice;
  for (int i = 0; i < 400; ++i) {
    line.emplace_back(10, 0.01 * i, 0);
    ray.emplace_back(0, 0, 1 + 0.01 * i);
    lattice.emplace_back(10, 0.1 * (i % 20), 0.1 * std::floor(i / 20.0));
  }
  const Vector3d a(10, 0, 0);
  const std::vector<std::pair<std::vector<Vector3d>, std::size_t>> cases{
      {{}, 0},
      {{a}, 0},
      {{a, {10, 0.2, 0}}, 0},
      {{a, {10, 0.2, 0}, {10, 0.1, 0.2}}, 1},
      {{a, -a, {0, 10, 0}}, 0},
      {std::vector(500, a), 0},
      {line, 0},
      {ray, 0},
      {lattice, 2 * 19 * 19}};
  for (const auto& [points, triangles] : cases) {
    const Mesh mesh(frames_of({traffic_of(points)}, {meshed}).at(0));
    EXPECT_EQ(mesh.flaw(), "");
    EXPECT_EQ(mesh.triangles.size(), triangles) << points.size();
  }
  EXPECT_EQ(Mesh(frames_of({scattered_traffic(250, 30)}, {meshed}).at(0)).flaw(), "");
}

TEST_P(Meshing, DustBeforeASurfaceLeavesNoHole) {
  const auto cover = [&](double dust_share) {
    const Mesh mesh(
        frames_of({exact_traffic(7, 800, 20s, {.dust_share = dust_share})}, {meshed}).at(0));
    EXPECT_EQ(mesh.flaw(), "");
    EXPECT_EQ(std::ranges::count(mesh.vertices(), 2,
                                 [&](std::uint32_t i) { return mesh.frame.points[i].intensity; }),
              0);
    return mesh.solid_angle(mesh.triangles);
  };
  EXPECT_NEAR(cover(0.6) / cover(0), 1, 0.02);
}

TEST_P(Meshing, EachOfAMergedWindowsSensorsIsMeshedFromItsOwnOriginAfterDeskew) {
  const Sources sources{{"a", {1.2, 0.5, 0.6, 0, 5, 10}}, {"b", {-3, -0.9, 0.2, 180, -8, 170}}};
  const auto turning = [&](const char* model, const Pose& pose) {
    return simulate({.model = &model_named(model), .optics = {.pose = pose, .turn_deg_s = 5}},
                    210ms);
  };
  const std::vector traffics{turning("Avia", sources[0].pose), turning("Tele-15", sources[1].pose)};
  for (const std::optional<VoxelGrid> voxel :
       {std::optional<VoxelGrid>(), std::optional(VoxelGrid{0.1})}) {
    Mesh mesh(
        frames_of(traffics,
                  {{.window = 200ms, .deskew = true, .voxel = voxel, .mesh = MeshCut{}}, sources})
            .at(1));
    EXPECT_EQ(mesh.flaw(), "");
    for (const int sensor : {0, 1}) {
      EXPECT_GT(std::ranges::count(mesh.vertices(), sensor,
                                   [&](std::uint32_t i) { return mesh.frame.points[i].sensor; }),
                std::ranges::count(mesh.frame.points, sensor, &Point::sensor) * 7 / 10);
    }
    mesh.frame.points = posed(mesh.frame.points, {.yaw_deg = 1});
    EXPECT_GT(share_on_surfaces(mesh), 0.98);
  }
}

TEST_P(Meshing, TheCutCanBeTightened) {
  const MeshCut cut{1, 0.03, 2};
  const Traffic traffic = simulate({}, 100ms);
  EXPECT_NE(Mesh(frames_of({traffic}, {meshed}).at(0)).flaw(cut), "");
  const Mesh mesh(frames_of({traffic}, {{.mesh = cut}}).at(0));
  EXPECT_EQ(mesh.flaw(cut), "");
  EXPECT_GT(mesh.triangles.size(), 5000);
}

TEST_P(Meshing, IsTheSameOnEveryRunAndDevice) {
  const Traffic traffic = exact_traffic(2, 1250);
  const TestFeed::Options options{{.period = 500ms, .mesh = MeshCut{}}};
  const Cloud on_host = TestFeed(options).play_all(traffic).at(0);
  for (int run = 0; run < 3; ++run) {
    const Cloud frame = frames_of({traffic}, options).at(0);
    EXPECT_TRUE(frame.sections.at("triangles") == on_host.sections.at("triangles"));
    EXPECT_TRUE(frame.sections.at("normals") == on_host.sections.at("normals"));
  }
}

}  // namespace
}  // namespace lidard::test
