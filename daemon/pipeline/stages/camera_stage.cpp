#include <bit>
#include <cmath>
#include <numbers>

#include "daemon/pipeline/stages/stage_list.hpp"
#include "kernels/stages/camera.hpp"

namespace lidard {
namespace {

constexpr double cell_radians = 0.25 * std::numbers::pi / 180;
constexpr std::string_view tensor_name = "yuv_tensor";
constexpr std::uint32_t tensor_planes = 12;

static_assert(Camera::max_radius == kernel::max_guided_radius);

// Each has one row.
constexpr std::array<SectionKind, 6> camera_sections{
    {{"camera_name", LIDARD_UINT8, sizeof(NameRow)},
     {"camera_intrinsics", LIDARD_FLOAT32, 4},
     {"camera_distortion", LIDARD_FLOAT32, 8},
     {"camera_origin", LIDARD_FLOAT32, 3},
     {"camera_rotation", LIDARD_FLOAT32, 9},
     {"camera_model", LIDARD_UINT8, sizeof(NameRow)}}};

float narrow(double value) { return static_cast<float>(value); }

std::size_t plane_floats(const kernel::CameraJob& job) {
  return std::size_t{job.stride} * job.height;
}

std::size_t sums_floats(const kernel::CameraJob& job, std::uint32_t mask) {
  const std::size_t rows = std::min<std::size_t>(std::size_t{mask} + 1, job.height + 3);
  return rows * 6 * (job.stride + 2 * kernel::max_guided_radius);
}

kernel::CameraJob optics_of(const Camera& camera, std::uint32_t lanes) {
  const std::uint32_t strips = (camera.lens.size.width + lanes - 1) / lanes;
  const Lens& lens = camera.lens;
  const auto [above, below, tangential] = lens.terms();
  const std::array<float, 9> rows = camera.rotation();
  const auto row = [&](std::size_t i) {
    return kernel::make_float4(rows[3 * i], rows[3 * i + 1], rows[3 * i + 2], 0);
  };
  const auto cell_pixels =
      static_cast<std::uint32_t>(std::max(1L, std::lround(lens.fx * cell_radians)));
  return {.to_optical = {row(0), row(1), row(2)},
          .origin = to_float4(Mount(camera.pose).origin()),
          .fx = narrow(lens.fx),
          .fy = narrow(lens.fy),
          .cx = narrow(lens.cx),
          .cy = narrow(lens.cy),
          .numerator = {narrow(above[0]), narrow(above[1]), narrow(above[2]), narrow(above[3])},
          .denominator = {narrow(below[0]), narrow(below[1]), narrow(below[2])},
          .tangential = {narrow(tangential[0]), narrow(tangential[1])},
          .is_fisheye = lens.is_fisheye(),
          .max_r2 = narrow(std::pow(lens.max_ray(), 2)),
          .width = lens.size.width,
          .height = lens.size.height,
          .strips = strips,
          .stride = strips * lanes,
          .cell_pixels = cell_pixels,
          .cell_columns = lens.size.width / cell_pixels + 1 + 2 * kernel::cell_margin,
          .radius = camera.radius,
          .eps = narrow(camera.eps),
          // The steepest surface that a mesh keeps, but never so much that a jump would pass.
          .max_spread =
              narrow(std::min(MeshCut().slope * camera.radius / std::min(lens.fx, lens.fy), 0.05)),
          .has_median = camera.median};
}

void describe_camera(const Camera& camera, Outline& outline, std::span<std::byte> frame) {
  const auto write = [&](std::size_t index, const auto& row) {
    write_rows(outline.find(camera_sections.at(index)), frame, std::span(&row, 1));
  };
  const Lens& lens = camera.lens;
  std::array<float, 4> intrinsics{};
  std::array<float, 8> distortion{};
  std::ranges::copy(std::array{lens.fx, lens.fy, lens.cx, lens.cy}, intrinsics.begin());
  std::ranges::copy(lens.distortion, distortion.begin());
  write(0, to_name_row(camera.name));
  write(1, intrinsics);
  write(2, distortion);
  write(3, to_floats(Mount(camera.pose).origin()));
  write(4, camera.rotation());
  write(5, to_name_row(lens.is_fisheye() ? "fisheye" : "pinhole"));
}

/// From the frame's start: the instant that it is deskewed to, or else its newest period's start,
/// as far as a camera's ring reaches back.
Nanos instant_for_image(const FrameWork& work, const Recipe& recipe) {
  const Nanos end(work.contents.end_offset_ns);
  if (work.made.info.deskew_offset_ns) {
    return end;
  }
  return std::max(
      {end - image_lookback, recipe.window > recipe.period ? end - recipe.period : 0ns, 0ns});
}

/// The host works down the image in bands, so that the steps' results stay in its cache. Several
/// cores need enough rows for each.
std::uint32_t band_rows_for(const Device& device) {
  if (!device.is_host()) {
    return ImageSize::max_side * 2;
  }
  return device.cores() < 4 ? 4 : std::bit_floor(16 * device.cores());
}

/// Makes a stream's camera products out of its points and the image that is nearest in time.
/// Without an image, the frame has no tensor.
class CameraStage final : public Stage {
 public:
  CameraStage(const Camera& camera, const StageSetup& setup)
      : setup_(setup),
        camera_(camera),
        images_(camera.takes_images ? setup.images : nullptr),
        image_bytes_(round_up(camera.lens.size.bytes() + 4, 64)) {}

  void plan(FramePlan& plan) const override;
  void reserve(Workspace& space) override;
  void prepare(Workspace& space) override;
  void run(FrameWork& work) override;

 private:
  kernel::Yuv upload(Workspace& space, std::size_t index, bool is_full_range);
  void fill_in(Workspace& space, Buffer& frame);
  void pack(Workspace& space, Buffer& frame, const lidard_section& tensor, bool has_older);

  StageSetup setup_;
  const Camera& camera_;
  ImageSource* images_;
  std::size_t image_bytes_;
  std::shared_ptr<const Pages> staging_;  ///< The current image, and then the older.
  std::uint32_t images_at_ = 0;
  std::uint32_t band_rows_ = 0;
  std::size_t cells_ = 0;
  kernel::CameraJob job_{};
};

void CameraStage::reserve(Workspace& space) {
  images_at_ = space.reserve<std::byte>(2 * image_bytes_);
  band_rows_ = band_rows_for(space.device());
  job_ = optics_of(camera_, space.device().lanes());
  job_.columns.mask = band_rows_ - 1;
  job_.models.mask = std::bit_ceil(band_rows_ + 2 * camera_.radius + 3) - 1;
  cells_ = std::size_t{job_.cell_columns} *
           (job_.height / job_.cell_pixels + 1 + 2 * kernel::cell_margin);
  job_.nearest_at = space.reserve<float>(plane_floats(job_));
  job_.cells_at = space.reserve<float>(cells_);
  job_.landings_at = space.reserve<kernel::Landing>(setup_.limits.returns);
  job_.columns.at = space.reserve<float>(sums_floats(job_, job_.columns.mask));
  job_.models.at = space.reserve<float>(sums_floats(job_, job_.models.mask));
  job_.trusted_at = space.reserve<float>(plane_floats(job_) + 1);
  job_.rays_at = camera_.lens.has_distortion() ? space.reserve<float>(2 * plane_floats(job_)) : 0;
}

void CameraStage::plan(FramePlan& plan) const {
  const auto [width, height] = camera_.lens.size;
  plan.add_per_point(visibility_section);
  for (const std::string_view name : {"depth", "dense_depth", "confidence"}) {
    plan.add_for_device({name, LIDARD_FLOAT32, width}, height);
  }
  plan.add_for_device({"dense_xyz", LIDARD_FLOAT32, width, 3}, height);
  if (camera_.takes_images) {
    const ImageSize size = camera_.tensor_size.value_or(camera_.lens.size);
    plan.add_per_point(colour_section);
    plan.add_for_device({tensor_name, LIDARD_UINT8, size.height / 2, size.width / 2},
                        tensor_planes);
  }
  for (const SectionKind& kind : camera_sections) {
    plan.add_for_host(kind, 1);
  }
}

void CameraStage::prepare(Workspace& space) {
  Device& device = space.device();
  device.begin(false);
  device.fill(space.work(), job_.columns.at, sums_floats(job_, job_.columns.mask) * sizeof(float),
              0);
  std::vector<float> rays(job_.rays_at == 0 ? 0 : 2 * plane_floats(job_));
  const double max_ray = camera_.lens.max_ray();
  const std::size_t columns = job_.stride;
  const std::size_t lanes = job_.stride / job_.strips;
  for (std::size_t pixel = 0; pixel < rays.size() / 2; ++pixel) {
    const std::size_t row = pixel / columns;
    const auto [x, y] = camera_.lens.ray_of(static_cast<double>(pixel % columns),
                                            static_cast<double>(row), max_ray);
    rays[2 * pixel - pixel % lanes] = narrow(x);
    rays[2 * pixel - pixel % lanes + lanes] = narrow(y);
  }
  device.write(space.work(), job_.rays_at, std::as_bytes(std::span(rays)));
  device.wait();
  staging_ = std::make_shared<Pages>(2 * image_bytes_);
  space.shared(staging_);
}

kernel::Yuv CameraStage::upload(Workspace& space, std::size_t index, bool is_full_range) {
  const ImageSize size = camera_.lens.size;
  const auto at = [&](std::size_t offset) {
    return static_cast<std::uint32_t>(images_at_ + index * image_bytes_ + offset);
  };
  space.device().write(space.work(), at(0),
                       staging_->bytes().subspan(index * image_bytes_, size.bytes()));
  return {at(0), at(size.pixels()), at(size.pixels() + size.chroma().pixels()), is_full_range};
}

void CameraStage::run(FrameWork& work) {
  const Points& points = work.points;
  Workspace& space = work.space;
  Outline& outline = work.made.outline;
  const auto at = [&](std::string_view name) { return work.offset_of({name}); };
  job_.xyzi_at = points.at.xyzi_at;
  job_.visibility_at = at(visibility_section.name);
  job_.depth_at = at("depth");
  job_.dense_at = at("dense_depth");
  job_.confidence_at = at("confidence");
  job_.organised_at = at("dense_xyz");

  Device& device = space.device();
  Buffer& memory = space.work();
  device.enter("project");
  device.fill(memory, job_.nearest_at, plane_floats(job_) * sizeof(float), 0xFF);
  device.fill(memory, job_.cells_at, cells_ * sizeof(float), 0xFF);
  device.map(kernel::project, job_, work.frame, memory, points.count);

  const Nanos start = work.made.info.start_host;
  const Nanos instant = instant_for_image(work, setup_.recipe);
  const auto choice = images_ ? images_->take(camera_, start, start + instant, staging_->bytes(),
                                              staging_->bytes().subspan(image_bytes_))
                              : std::nullopt;
  job_.image = choice ? upload(space, 0, choice->current.is_full_range) : kernel::Yuv{};
  if (camera_.takes_images) {
    job_.colour_at = at(colour_section.name);
    device.fill(work.frame, job_.colour_at, round_up(std::size_t{3} * points.count, 4), 0);
  }
  device.map(kernel::colour, job_, memory, work.frame, points.count);
  fill_in(space, work.frame);
  if (choice) {
    work.made.info.image = {choice->current.utc - start, choice->current.is_full_range};
    pack(space, work.frame, outline.find({tensor_name}), choice->has_older);
  } else if (camera_.takes_images) {
    outline.remove({tensor_name});
  }
  describe_camera(camera_, outline, work.frame.memory());
}

void CameraStage::fill_in(Workspace& space, Buffer& frame) {
  Device& device = space.device();
  const auto step = [&](const Map<kernel::CameraJob>& kernel, std::int64_t first,
                        std::uint32_t rows_an_item) {
    job_.first_row = static_cast<std::uint32_t>(std::clamp<std::int64_t>(first, 0, job_.height));
    const auto end =
        static_cast<std::uint32_t>(std::clamp<std::int64_t>(first + band_rows_, 0, job_.height));
    device.map(kernel, job_, space.work(), frame,
               (end - job_.first_row + rows_an_item - 1) / rows_an_item * job_.strips);
  };
  // A step follows the one before it by as many rows as it looks down.
  const auto lag = static_cast<std::int64_t>(round_up(job_.radius, 4));
  for (std::int64_t row = 0; row <= job_.height + lag; row += band_rows_) {
    device.enter("guided");
    step(kernel::guided_moments, row, 4);
    step(kernel::guided_models, row, 1);
    step(kernel::guided_blend, row - lag, 4);
    step(kernel::guided_fill, row - lag, 1);
    device.enter("organise");
    step(kernel::back_project, row - lag - 1, 1);
  }
}

void CameraStage::pack(Workspace& space, Buffer& frame, const lidard_section& tensor,
                       bool has_older) {
  kernel::TensorJob job{
      .image = has_older ? upload(space, 1, false) : job_.image,
      .width = job_.width,
      .height = job_.height,
      .columns = tensor.shape[2],
      .rows = tensor.shape[1],
      .is_scaled = camera_.tensor_size.value_or(camera_.lens.size) != camera_.lens.size,
      .planes_at = static_cast<std::uint32_t>(tensor.offset)};
  Device& device = space.device();
  device.enter("tensor");
  device.map(kernel::pack, job, space.work(), frame, job.columns * job.rows);
  job.image = job_.image;
  job.planes_at += static_cast<std::uint32_t>(tensor.bytes / 2);
  device.map(kernel::pack, job, space.work(), frame, job.columns * job.rows);
}

}  // namespace

std::unique_ptr<Stage> camera_stage(const StageSetup& setup) {
  return setup.recipe.camera ? std::make_unique<CameraStage>(*setup.recipe.camera, setup) : nullptr;
}

}  // namespace lidard
