#include "daemon/pipeline/camera_stage.hpp"

#include "daemon/pipeline/recipe.hpp"
#include "kernels/kernels.hpp"

namespace lidard {
namespace {

constexpr double cell_radians = 0.25 * std::numbers::pi / 180;
constexpr std::string_view tensor_name = "yuv_tensor";
constexpr std::uint32_t tensor_planes = 12;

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

}  // namespace

CameraStage::CameraStage(Workspace& space, const Camera& camera, std::uint32_t max_points,
                         ImageSource* images)
    : space_(space),
      camera_(camera),
      images_(camera.takes_images ? images : nullptr),
      image_bytes_(round_up(camera.lens.size.bytes() + 4, 64)),
      staging_(2 * image_bytes_),
      images_at_(space.reserve<std::byte>(2 * image_bytes_)),
      // The host works down the image in bands, so that the steps' results stay in its cache.
      band_rows_(space.device().is_host() ? 4 : ImageSize::max_side * 2),
      job_(optics_of(camera, space.device().lanes())) {
  job_.columns.mask = band_rows_ - 1;
  job_.models.mask = std::bit_ceil(band_rows_ + 2 * camera.radius + 3) - 1;
  cells_ = std::size_t{job_.cell_columns} *
           (job_.height / job_.cell_pixels + 1 + 2 * kernel::cell_margin);
  job_.nearest_at = space.reserve<float>(plane_floats(job_));
  job_.cells_at = space.reserve<float>(cells_);
  job_.landings_at = space.reserve<kernel::Landing>(max_points);
  job_.columns.at = space.reserve<float>(sums_floats(job_, job_.columns.mask));
  job_.models.at = space.reserve<float>(sums_floats(job_, job_.models.mask));
  job_.trusted_at = space.reserve<float>(plane_floats(job_) + 1);
  job_.rays_at = camera.lens.has_distortion() ? space.reserve<float>(2 * plane_floats(job_)) : 0;
}

std::vector<SectionPlan> CameraStage::sections_for(const Camera& camera) {
  const auto [width, height] = camera.lens.size;
  std::vector<SectionPlan> plans{{{"depth", LIDARD_FLOAT32, width}, height},
                                 {{"dense_depth", LIDARD_FLOAT32, width}, height},
                                 {{"confidence", LIDARD_FLOAT32, width}, height},
                                 {{"dense_xyz", LIDARD_FLOAT32, width, 3}, height}};
  if (camera.takes_images) {
    const ImageSize size = camera.tensor_size.value_or(camera.lens.size);
    plans.push_back({{tensor_name, LIDARD_UINT8, size.height / 2, size.width / 2}, tensor_planes});
  }
  return plans;
}

void CameraStage::prepare() {
  Device& device = space_.device();
  device.begin(false);
  device.fill(space_.work(), job_.columns.at, sums_floats(job_, job_.columns.mask) * sizeof(float),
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
  device.write(space_.work(), job_.rays_at, std::as_bytes(std::span(rays)));
  device.wait();
  space_.shared(staging_.bytes());
}

kernel::Yuv CameraStage::upload(std::size_t index, bool is_full_range) {
  const ImageSize size = camera_.lens.size;
  const auto at = [&](std::size_t offset) {
    return static_cast<std::uint32_t>(images_at_ + index * image_bytes_ + offset);
  };
  space_.device().write(space_.work(), at(0),
                        staging_.bytes().subspan(index * image_bytes_, size.bytes()));
  return {at(0), at(size.pixels()), at(size.pixels() + size.chroma().pixels()), is_full_range};
}

void CameraStage::run(const Points& points, Nanos instant, lidard_frame_header& header,
                      Outline& outline) {
  const auto at = [&](std::string_view name) {
    return static_cast<std::uint32_t>(outline.find({name}).offset);
  };
  job_.xyzi_at = points.at.xyzi_at;
  job_.visibility_at = at(visibility_section.name);
  job_.depth_at = at("depth");
  job_.dense_at = at("dense_depth");
  job_.confidence_at = at("confidence");
  job_.organised_at = at("dense_xyz");

  Device& device = space_.device();
  Buffer& work = space_.work();
  device.enter(Stage::project);
  device.fill(work, job_.nearest_at, plane_floats(job_) * sizeof(float), 0xFF);
  device.fill(work, job_.cells_at, cells_ * sizeof(float), 0xFF);
  device.map(kernel::project, job_, points.buffer, work, points.count);

  const Nanos start(header.start_host_ns);
  const auto choice = images_ ? images_->take(camera_, start, start + instant, staging_.bytes(),
                                              staging_.bytes().subspan(image_bytes_))
                              : std::nullopt;
  job_.image = choice ? upload(0, choice->current.is_full_range) : kernel::Yuv{};
  if (camera_.takes_images) {
    job_.colour_at = at(colour_section.name);
    device.fill(points.buffer, job_.colour_at, round_up(std::size_t{3} * points.count, 4), 0);
  }
  device.map(kernel::colour, job_, work, points.buffer, points.count);
  fill_in(points.buffer);
  if (choice) {
    header.flags |=
        LIDARD_FRAME_HAS_IMAGE | (choice->current.is_full_range ? LIDARD_FRAME_FULL_RANGE : 0);
    header.image_offset_ns = (choice->current.utc - start).count();
    pack(points.buffer, outline.find({tensor_name}), choice->has_older);
  } else if (camera_.takes_images) {
    outline.remove({tensor_name});
  }
}

void CameraStage::fill_in(Buffer& frame) {
  Device& device = space_.device();
  const auto step = [&](const Map<kernel::CameraJob>& kernel, std::int64_t first,
                        std::uint32_t rows_an_item) {
    job_.first_row = static_cast<std::uint32_t>(std::clamp<std::int64_t>(first, 0, job_.height));
    const auto end =
        static_cast<std::uint32_t>(std::clamp<std::int64_t>(first + band_rows_, 0, job_.height));
    device.map(kernel, job_, space_.work(), frame,
               (end - job_.first_row + rows_an_item - 1) / rows_an_item * job_.strips);
  };
  // A step follows the one before it by as many rows as it looks down.
  const auto lag = static_cast<std::int64_t>(round_up(job_.radius, 4));
  for (std::int64_t row = 0; row <= job_.height + lag; row += band_rows_) {
    device.enter(Stage::guided);
    step(kernel::guided_moments, row, 4);
    step(kernel::guided_models, row, 1);
    step(kernel::guided_blend, row - lag, 4);
    step(kernel::guided_fill, row - lag, 1);
    device.enter(Stage::organise);
    step(kernel::back_project, row - lag - 1, 1);
  }
}

void CameraStage::pack(Buffer& frame, const lidard_section& tensor, bool has_older) {
  kernel::TensorJob job{
      .image = has_older ? upload(1, false) : job_.image,
      .width = job_.width,
      .height = job_.height,
      .columns = tensor.shape[2],
      .rows = tensor.shape[1],
      .is_scaled = camera_.tensor_size.value_or(camera_.lens.size) != camera_.lens.size,
      .planes_at = static_cast<std::uint32_t>(tensor.offset)};
  Device& device = space_.device();
  device.enter(Stage::tensor);
  device.map(kernel::pack, job, space_.work(), frame, job.columns * job.rows);
  job.image = job_.image;
  job.planes_at += static_cast<std::uint32_t>(tensor.bytes / 2);
  device.map(kernel::pack, job, space_.work(), frame, job.columns * job.rows);
}

}  // namespace lidard
