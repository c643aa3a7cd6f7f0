// Dense depth back into the camera's optical frame. An item is a strip.

/// The lower median of the pixels that are not empty among each 3×3, so that it is one of them.
FUNCTION floatn median_of(const CameraJob* job, GLOBAL const float* centre, uint row, uint strip) {
  floatn sorted[9];
  floatn count = all_lanes(0.0F);
  for (uint i = 0; i < 9U; ++i) {
    const int down = AS(int, i / 3U) - 1;
    const int right = AS(int, i % 3U) - 1;
    const floatn column = columns_of(strip) + AS(float, right);
    const bool has_row = row + i / 3U - 1U < job->height;
    const floatn value =
        has_row ? load_lanes(centre + (down * AS(int, job->stride) + right)) : all_lanes(NAN);
    const intn counts = (value > 0.0F) & (column >= 0.0F) & (column < AS(float, job->width));
    count += counts ? all_lanes(1.0F) : all_lanes(0.0F);
    floatn largest = counts ? value : all_lanes(INFINITY);
    for (uint place = 0; place < i; ++place) {
      const floatn other = sorted[place];
      sorted[place] = min(other, largest);
      largest = max(other, largest);
    }
    sorted[i] = largest;
  }
  floatn median = sorted[0];
  for (uint place = 1; place < 5U; ++place) {
    median = count > AS(float, 2U * place) ? sorted[place] : median;
  }
  return median;
}

FUNCTION void back_project_item(const CameraJob* job, Memory memory, uint index) {
  const uint strip = index % job->strips;
  const uint row = job->first_row + index / job->strips;
  const uint first = lane_count * (row * job->strips + strip);
  GLOBAL const float* trusted = ARRAY_AT(const float, memory.in, job->trusted_at) + first;
  floatn z = load_lanes(trusted);
  if (job->has_median != 0U) {
    z = z > 0.0F ? median_of(job, trusted, row, strip) : z;
  }
  floatn x = (columns_of(strip) - job->cx) / job->fx;
  floatn y = all_lanes((AS(float, row) - job->cy) / job->fy);
  if (job->rays_at != 0U) {
    GLOBAL const float* rays =
        ARRAY_AT(const float, memory.in, job->rays_at) + AS(uint, 2U * first);
    x = load_lanes(rays);
    y = load_lanes(rays + lane_count);
    z = x < INFINITY ? z : all_lanes(NAN);
  }
  float lanes[3][lane_count];
  store_lanes(x * z, lanes[0]);
  store_lanes(y * z, lanes[1]);
  store_lanes(z, lanes[2]);
  GLOBAL float* to = ARRAY_AT(float, memory.out, job->organised_at) +
                     AS(uint, 3U * (row * job->width + lane_count * strip));
  const uint count = min(job->width - lane_count * strip, AS(uint, lane_count));
  for (uint lane = 0; lane < count; ++lane, to += 3) {
    to[0] = lanes[0][lane];
    to[1] = lanes[1][lane];
    to[2] = lanes[2][lane];
  }
}

MAP(back_project, CameraJob)
