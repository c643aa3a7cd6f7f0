// Dense depth back into the camera's optical frame. An item is a quad.

/// The lower median of the pixels that are not empty among each 3×3, so that it is one of them.
FUNCTION float4 median_of(const CameraJob* job, GLOBAL const float* centre, uint row, uint quad) {
  float4 sorted[9];
  float4 count = all_lanes(0.0F);
  for (uint i = 0; i < 9U; ++i) {
    const int down = AS(int, i / 3U) - 1;
    const int right = AS(int, i % 3U) - 1;
    const float4 column = columns_of(quad) + AS(float, right);
    const bool has_row = row + i / 3U - 1U < job->height;
    const float4 value =
        has_row ? load4(centre + (down * AS(int, 4U * job->quads) + right)) : all_lanes(NAN);
    const int4 counts = (value > 0.0F) & (column >= 0.0F) & (column < AS(float, job->width));
    count += counts ? all_lanes(1.0F) : all_lanes(0.0F);
    float4 largest = counts ? value : all_lanes(INFINITY);
    for (uint place = 0; place < i; ++place) {
      const float4 other = sorted[place];
      sorted[place] = min(other, largest);
      largest = max(other, largest);
    }
    sorted[i] = largest;
  }
  float4 median = sorted[0];
  for (uint place = 1; place < 5U; ++place) {
    median = count > AS(float, 2U * place) ? sorted[place] : median;
  }
  return median;
}

FUNCTION void write_point(GLOBAL float* to, float x, float y, float z) {
  to[0] = x;
  to[1] = y;
  to[2] = z;
}

FUNCTION void back_project_item(const CameraJob* job, Memory memory, uint index) {
  const uint quad = index % job->quads;
  const uint row = job->first_row + index / job->quads;
  const uint first = 4U * (row * job->quads + quad);
  GLOBAL const float* trusted = ARRAY_AT(const float, memory.in, job->trusted_at) + first;
  float4 z = load4(trusted);
  if (job->has_median != 0U) {
    z = z > 0.0F ? median_of(job, trusted, row, quad) : z;
  }
  float4 x = (columns_of(quad) - job->cx) / job->fx;
  float4 y = all_lanes((AS(float, row) - job->cy) / job->fy);
  if (job->rays_at != 0U) {
    GLOBAL const float4* rays = ARRAY_AT(const float4, memory.in, job->rays_at) + first / 2U;
    x = rays[0];
    y = rays[1];
    z = x < INFINITY ? z : all_lanes(NAN);
  }
  x *= z;
  y *= z;
  GLOBAL float* to = ARRAY_AT(float, memory.out, job->organised_at) +
                     AS(uint, 3U * (row * job->width + 4U * quad));
  const uint left = job->width - 4U * quad;
  write_point(to, LANE(x, 0), LANE(y, 0), LANE(z, 0));
  if (left > 1U) {
    write_point(to + 3, LANE(x, 1), LANE(y, 1), LANE(z, 1));
  }
  if (left > 2U) {
    write_point(to + 6, LANE(x, 2), LANE(y, 2), LANE(z, 2));
  }
  if (left > 3U) {
    write_point(to + 9, LANE(x, 3), LANE(y, 3), LANE(z, 3));
  }
}

MAP(back_project, CameraJob)
