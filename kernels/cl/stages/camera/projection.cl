// Points into a camera's image, and the image's colours onto them. An item is a point.

FUNCTION uint depth_cell(const CameraJob* job, Landing landing) {
  return (landing.row / job->cell_pixels + cell_margin) * job->cell_columns +
         landing.column / job->cell_pixels + cell_margin;
}

FUNCTION Landing land(const CameraJob* job, float4 point) {
  const float4 optical = rotated(job->to_optical, point - job->origin);
  float x = LANE(optical, 0) / LANE(optical, 2);
  float y = LANE(optical, 1) / LANE(optical, 2);
  if (job->is_fisheye != 0U) {
    const float off_axis = max(sqrt(level_squared(optical)), 1e-20F);
    const float radians_per_metre = angle_of(off_axis, LANE(optical, 2)) / off_axis;
    x = LANE(optical, 0) * radians_per_metre;
    y = LANE(optical, 1) * radians_per_metre;
  }
  const float r2 = x * x + y * y;
  const float scale =
      (1.0F + r2 * (job->numerator[0] +
                    r2 * (job->numerator[1] + r2 * (job->numerator[2] + r2 * job->numerator[3])))) /
      (1.0F + r2 * (job->denominator[0] + r2 * (job->denominator[1] + r2 * job->denominator[2])));
  const float p1 = job->tangential[0];
  const float p2 = job->tangential[1];
  // With half a pixel added, truncating rounds.
  const float u =
      job->fx * (x * scale + (2.0F * p1 * x * y + p2 * (r2 + 2.0F * x * x))) + (job->cx + 0.5F);
  const float v =
      job->fy * (y * scale + (p1 * (r2 + 2.0F * y * y) + 2.0F * p2 * x * y)) + (job->cy + 0.5F);
  const bool is_inside = LANE(optical, 2) > 0.0F && r2 <= job->max_r2 && u >= 0.0F && v >= 0.0F &&
                         u < AS(float, job->width) && v < AS(float, job->height);
  Landing landing;
  landing.column = is_inside ? AS(uint, u) : NO_ENTRY;
  landing.row = is_inside ? AS(uint, v) : 0U;
  landing.depth = LANE(optical, 2);
  return landing;
}

/// From the frame to the workspace.
FUNCTION void project_item(const CameraJob* job, Memory memory, uint index) {
  const Landing landing = land(job, ARRAY_AT(const float4, memory.in, job->xyzi_at)[index]);
  ARRAY_AT(Landing, memory.out, job->landings_at)[index] = landing;
  if (landing.column != NO_ENTRY) {
    // The bits of positive floats are in the same order as their values.
    const uint bits = as_uint(landing.depth);
    atomic_min(
        ARRAY_AT(uint, memory.out, job->nearest_at) + (landing.row * job->stride + landing.column),
        bits);
    atomic_min(ARRAY_AT(uint, memory.out, job->cells_at) + depth_cell(job, landing), bits);
  }
}

MAP(project, CameraJob)

/// Whether a cell of the square that starts at `corner` has a point nearer than `limit`.
FUNCTION bool has_nearer(GLOBAL const uint* corner, uint columns, uint limit) {
  uint nearest = NO_ENTRY;
  for (uint row = 0; row < cell_margin; ++row) {
    for (uint column = 0; column < cell_margin; ++column) {
      nearest = min(nearest, corner[row * columns + column]);
    }
  }
  return nearest < limit;
}

/// Points are too sparse to cover each other's pixels, so one is hidden if clearly nearer ones
/// surround it. Those of a slope, or of an object beside it, leave one side open.
FUNCTION bool is_behind_others(const CameraJob* job, Memory memory, Landing landing) {
  const uint limit = as_uint(max(0.9F * landing.depth - 0.1F, 0.0F));
  if (ARRAY_AT(const uint, memory.in, job->nearest_at)[landing.row * job->stride + landing.column] <
      limit) {
    return true;
  }
  GLOBAL const uint* cell =
      ARRAY_AT(const uint, memory.in, job->cells_at) + depth_cell(job, landing);
  const uint columns = job->cell_columns;
  const uint up = cell_margin * columns;
  return has_nearer(cell - up, columns, limit) &&
         has_nearer(cell - (up - columns + cell_margin), columns, limit) &&
         has_nearer(cell + 1, columns, limit) &&
         has_nearer(cell + (columns + 1U - cell_margin), columns, limit);
}

FUNCTION uchar to_byte(float value) { return AS(uchar, min(max(value + 0.5F, 0.0F), 255.0F)); }

/// By BT.601.
FUNCTION void write_rgb(const CameraJob* job, Memory memory, Landing landing, GLOBAL uchar* rgb) {
  const Yuv image = job->image;
  const uint chroma = landing.row / 2U * ((job->width + 1U) / 2U) + landing.column / 2U;
  const float luma = AS(float, memory.in[image.y_at + landing.row * job->width + landing.column]);
  const float y = image.is_full_range != 0U ? luma : (luma - 16.0F) * (255.0F / 219.0F);
  const float gain = image.is_full_range != 0U ? 1.0F : 255.0F / 224.0F;
  const float u = (AS(float, memory.in[image.u_at + chroma]) - 128.0F) * gain;
  const float v = (AS(float, memory.in[image.v_at + chroma]) - 128.0F) * gain;
  rgb[0] = to_byte(y + 1.402F * v);
  rgb[1] = to_byte(y - 0.344136F * u - 0.714136F * v);
  rgb[2] = to_byte(y + 1.772F * u);
}

/// From the workspace to the frame, whose colours are 0 so far.
FUNCTION void colour_item(const CameraJob* job, Memory memory, uint index) {
  const Landing landing = ARRAY_AT(const Landing, memory.in, job->landings_at)[index];
  const bool is_inside = landing.column != NO_ENTRY;
  const bool is_visible = is_inside && !is_behind_others(job, memory, landing);
  memory.out[job->visibility_at + index] = AS(uchar, AS(uint, is_inside) + AS(uint, is_visible));
  if (is_visible && job->image.y_at != 0U) {
    write_rgb(job, memory, landing, memory.out + (job->colour_at + 3U * index));
  }
}

MAP(colour, CameraJob)
