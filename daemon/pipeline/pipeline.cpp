#include "daemon/pipeline/pipeline.hpp"

#include "kernels/kernels.hpp"

namespace lidard {
namespace {

constexpr std::uint64_t frames_per_timing = 64;

bool needs_history(const Recipe& recipe, std::size_t sources) {
  return sources > 1 || recipe.window > recipe.period || recipe.deskew || recipe.voxel;
}

/// Empty if no gyro covers the frame. Otherwise it marks the frame as deskewed.
std::vector<kernel::Rotation> knots_for(Window::Contents& contents,
                                        std::span<const GyroSamples> gyros) {
  const Nanos start(contents.header.start_sensor_ns);
  std::vector<kernel::Rotation> knots;
  for (auto gyro = gyros.begin(); knots.empty() && gyro != gyros.end(); ++gyro) {
    knots = deskew_knots(*gyro, start, start + Nanos(contents.end_offset_ns));
  }
  if (!knots.empty()) {
    contents.header.flags |= LIDARD_FRAME_DESKEWED;
    contents.header.deskew_offset_ns = contents.end_offset_ns;
  }
  return knots;
}

/// From the frame's start: the instant that it is deskewed to, or else its newest period's start,
/// as far as a camera's ring reaches back.
Nanos instant_for_image(const Window::Contents& contents, const Recipe& recipe) {
  const Nanos end(contents.end_offset_ns);
  if ((contents.header.flags & LIDARD_FRAME_DESKEWED) != 0) {
    return end;
  }
  return std::max(
      {end - image_lookback, recipe.window > recipe.period ? end - recipe.period : 0ns, 0ns});
}

}  // namespace

Pipeline::Pipeline(Device& device, const Recipe& recipe, const Sources& sources,
                   ImageSource* images)
    : recipe_(recipe),
      format_(recipe, sources),
      window_(recipe, sources),
      space_(device),
      device_(device) {
  for (const Source& source : sources) {
    collators_.emplace_back(recipe.filters, source.pose);
  }
  if (needs_history(recipe, sources.size())) {
    history_.emplace(space_, window_, recipe, sources.size());
  }
  if (recipe.voxel) {
    voxel_.emplace(space_, *recipe.voxel, format_.limits().returns, sources.size() > 1);
  }
  if (recipe.mesh) {
    mesh_.emplace(space_, *recipe.mesh, sources, format_.limits().returns);
  }
  if (recipe.datagram_reflectivity) {
    means_at_ = space_.reserve<float>(format_.limits().datagrams);
  }
  if (recipe.camera) {
    camera_.emplace(space_, *recipe.camera, format_.limits().returns, images).prepare();
  }
  space_.work();
}

bool Pipeline::only_collates(const Recipe& recipe, std::size_t sources) {
  return !needs_history(recipe, sources) && !recipe.scan && !recipe.mesh && !recipe.camera &&
         !recipe.datagram_reflectivity;
}

Outline Pipeline::finish(const Slice& slice, std::span<const GyroSamples> gyros,
                         std::span<std::byte> frame) {
  Workspace& space = has_started() ? host_space_ : space_;
  space.device().begin(is_timed());

  Window::Contents contents = collate(slice, space, frame);
  Points points{space.shared(frame), format_.cloud_in(outline_), contents.header.points};
  const Points whole = voxel_ ? voxel_->input(points.count) : points;
  if (history_) {
    history_->gather(contents, knots_for(contents, gyros), whole);
  }
  if (recipe_.scan) {
    scan(*recipe_.scan, whole, points.buffer);
  }
  if (voxel_) {
    points.count = voxel_->run(points, offset_of(voxel_points_section), tally_at());
  }
  if (mesh_) {
    set_rows(
        outline_.find(triangles_section),
        mesh_->run(points, {offset_of(normals_section), offset_of(triangles_section), tally_at()}));
  }
  if (camera_) {
    camera_->run(points, instant_for_image(contents, recipe_), contents.header, outline_);
  }
  complete(slice, contents, points);

  if (is_timed()) {
    last_times_ = early_times_ += space.device().times();
  }
  early_times_ = {};
  ++frames_;
  return outline_;
}

bool Pipeline::is_timed() const { return device_.is_host() || frames_ % frames_per_timing == 1; }

void Pipeline::start(const Batch::Front& settled, std::span<std::byte> frame) {
  if (settled.slots.size() <= direct_.slots_done()) {
    return;
  }
  device_.begin(is_timed());
  device_.upload(space_.shared(settled.memory), settled.used_bytes);
  direct_.extend(collators_.front(), settled, format_.limits(), space_, frame);
  early_times_ += device_.times();
}

/// Brings the slice into the window, and plans the frame.
Window::Contents Pipeline::collate(const Slice& slice, Workspace& space,
                                   std::span<std::byte> frame) {
  intake_ = {};
  window_.slide(slice);
  for (const Slice::Piece& piece : slice.pieces) {
    take(piece, space, frame);
  }
  if (history_) {
    intake_.filtered = history_->count_stored();
  }
  Window::Contents contents = window_.contents(slice);
  intake_.datagrams = contents.new_datagrams;
  outline_ = history_ ? format_.plan({contents.header.datagrams, contents.header.points})
                      : direct_.outline();
  return contents;
}

void Pipeline::take(const Slice::Piece& piece, Workspace& space, std::span<std::byte> frame) {
  const Batch& batch = *piece.batch;
  space.device().upload(space.shared(batch.memory()), batch.used_bytes());
  const std::vector<float> means =
      recipe_.datagram_reflectivity ? mean_reflectivities(batch) : std::vector<float>();
  for (Window::Part& part : window_.split(batch)) {
    for (std::size_t slot = part.first_slot; slot < part.end_slot && !means.empty(); ++slot) {
      part.reflectivities.emplace_back(batch.stamp_of(batch.slots()[slot]), means[slot]);
    }
    intake_.returns += part.returns;
    if (history_) {
      history_->store(collators_[piece.source], batch, piece.source, std::move(part));
      continue;
    }
    direct_.extend(collators_.front(), batch.front(part.end_slot), {part.end_slot, part.returns},
                   space, frame);
    const kernel::Tally tally = direct_.end();
    part.points = tally.end_output;
    part.filtered = intake_.filtered = tally.dropped;
    window_.add(piece.source, std::move(part));
  }
}

std::vector<float> Pipeline::mean_reflectivities(const Batch& batch) {
  const auto slots = static_cast<std::uint32_t>(batch.slots().size());
  device_.enter(Stage::collate);
  device_.map(kernel::mean_reflectivity, {means_at_}, space_.shared(batch.memory()), space_.work(),
              slots);
  const auto means = space_.read<float>(space_.work(), means_at_, slots);
  return {means.begin(), means.end()};
}

void Pipeline::scan(const PlanarScan& plan, const Points& points, Buffer& frame) {
  const kernel::ScanJob job{.xyzi_at = points.at.xyzi_at,
                            .ranges_at = offset_of(scan_section),
                            .bearings = plan.bearings,
                            .height_low = static_cast<float>(plan.height_m.low),
                            .height_high = static_cast<float>(plan.height_m.high)};
  device_.enter(Stage::scan);
  device_.fill(frame, job.ranges_at, job.bearings * sizeof(float), 0xFF);
  device_.map(kernel::scan, job, points.buffer, frame, points.count);
}

/// Brings what the stages made to the host, and adds the header and what describes the sensors.
void Pipeline::complete(const Slice& slice, const Window::Contents& contents,
                        const Points& points) {
  const std::uint32_t section_count = outline_.header.section_count;
  outline_.header = contents.header;
  outline_.header.section_count = section_count;
  outline_.header.flags |= device_.is_host() ? 0 : LIDARD_FRAME_OPENCL;
  format_.set_points(outline_, points.count);
  const auto sections =
      FrameFormat::device_sections(outline_).subspan(history_ ? 0 : point_sections.size());
  for (const lidard_section& section : sections) {
    device_.download(points.buffer, section.offset, section.bytes);
  }
  if (!sections.empty()) {
    device_.wait();
  }
  format_.describe(slice, contents, outline_, points.buffer.memory());
}

std::uint32_t Pipeline::offset_of(const SectionKind& kind) {
  return static_cast<std::uint32_t>(outline_.find(kind).offset);
}

void Pipeline::warm_up() {
  *warm_up_input_.at<kernel::Slot>(0) = {.returns = 1, .lines = 1};
  Buffer& input = space_.shared(warm_up_input_.bytes());
  Buffer& output = space_.shared(warm_up_output_.bytes());
  device_.begin(false);
  device_.upload(input, page_bytes);
  collators_.front().run(device_, input, {}, {output}, {0, 1, 0, 0});
  device_.download(output, 0, page_bytes);
  device_.wait();
}

}  // namespace lidard
