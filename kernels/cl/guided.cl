// The guided filter for sparse depth, four pixels side by side at a time. Its products, powers and
// box means are fused into four steps: sums down the columns and then along the rows give each
// window's linear model, and the same again averages the models. All sums are direct: long running
// ones would lose the variance at a LiDAR's ranges.

/// What is summed over a window. With an image, the fields are 1, p, p², I, I² and I·p for each
/// depth p, with I from 0 to 255. Without one, p is split into whole metres h and a rest, so that
/// its variance stays exact: 1, p - h, p² - h², h and h². Of a model they are its weight, and that
/// times the mean of p, the mean of p², a and b.
STRUCT(Sums) {
  float4 weight;
  float4 first;
  float4 second;
  float4 third;
  float4 fourth;
  float4 fifth;
};

FUNCTION Sums no_sums() {
  Sums sums;
  sums.weight = sums.first = sums.second = sums.third = sums.fourth = sums.fifth = all_lanes(0.0F);
  return sums;
}

FUNCTION Sums added(Sums a, Sums b) {
  a.weight += b.weight;
  a.first += b.first;
  a.second += b.second;
  a.third += b.third;
  a.fourth += b.fourth;
  a.fifth += b.fifth;
  return a;
}

/// Floats from one field's row to the next one's.
FUNCTION uint field_step(const CameraJob* job) { return 4U * job->quads + 2U * max_guided_radius; }

FUNCTION GLOBAL float* sums_at(const CameraJob* job, GLOBAL uchar* work, uint at, uint row,
                               uint quad) {
  return ARRAY_AT(float, work, at) +
         ((row & job->ring_mask) * 6U * field_step(job) + max_guided_radius + 4U * quad);
}

FUNCTION Sums load_sums(const CameraJob* job, GLOBAL const float* from, bool has_fifth) {
  const uint step = field_step(job);
  Sums sums;
  sums.weight = load4(from);
  sums.first = load4(from += step);
  sums.second = load4(from += step);
  sums.third = load4(from += step);
  sums.fourth = load4(from += step);
  sums.fifth = has_fifth ? load4(from + step) : all_lanes(0.0F);
  return sums;
}

FUNCTION void store_sums(const CameraJob* job, GLOBAL float* to, Sums sums, bool has_fifth) {
  const uint step = field_step(job);
  store4(sums.weight, to);
  store4(sums.first, to += step);
  store4(sums.second, to += step);
  store4(sums.third, to += step);
  store4(sums.fourth, to += step);
  if (has_fifth) {
    store4(sums.fifth, to + step);
  }
}

FUNCTION float4 nearest_of(const CameraJob* job, GLOBAL const uchar* work, uint row, uint quad) {
  return ARRAY_AT(const float4, work, job->nearest_at)[row * job->quads + quad];
}

FUNCTION float4 luma_of(const CameraJob* job, GLOBAL const uchar* work, uint row, uint quad) {
  return load_bytes4(work + (job->image.y_at + row * job->width + 4U * quad));
}

/// To a whole number, for values from 0 to 2^22.
FUNCTION float4 rounded(float4 value) { return (value + 8388608.0F) - 8388608.0F; }

FUNCTION Sums moments_of(const CameraJob* job, GLOBAL const uchar* work, uint row, uint quad) {
  const float4 nearest = nearest_of(job, work, row, quad);
  const int4 is_measured = nearest > 0.0F;
  const float4 depth = is_measured ? nearest : all_lanes(0.0F);
  Sums sums;
  sums.weight = is_measured ? all_lanes(1.0F) : all_lanes(0.0F);
  if (job->image.y_at != 0U) {
    sums.third = sums.weight * luma_of(job, work, row, quad);
    sums.first = depth;
    sums.second = depth * depth;
  } else {
    sums.third = rounded(depth);
    sums.first = depth - sums.third;
    sums.second = sums.first * (depth + sums.third);
  }
  sums.fourth = sums.third * sums.third;
  sums.fifth = sums.third * depth;
  return sums;
}

/// A row outside the image, as one above it has wrapped to be, has nothing.
FUNCTION Sums row_of(const CameraJob* job, GLOBAL uchar* work, uint row, uint quad,
                     bool is_moments) {
  if (row >= job->height) {
    return no_sums();
  }
  return is_moments ? moments_of(job, work, row, quad)
                    : load_sums(job, sums_at(job, work, job->models_at, row, quad), false);
}

/// An item is four rows of a quad, whose windows share most of their rows.
FUNCTION void sum_down(const CameraJob* job, GLOBAL uchar* work, uint index, bool is_moments) {
  const uint quad = index % job->quads;
  const uint row = job->first_row + index / job->quads * 4U;
  const uint top = row - job->radius;
  const uint bottom = row + job->radius;
  Sums low = no_sums();
  for (uint each = top + 3U; each != bottom + 1U; ++each) {
    low = added(low, row_of(job, work, each, quad, is_moments));
  }
  const Sums third = row_of(job, work, top + 2U, quad, is_moments);
  const Sums second = added(third, row_of(job, work, top + 1U, quad, is_moments));
  store_sums(job, sums_at(job, work, job->moments_at, row, quad),
             added(low, added(second, row_of(job, work, top, quad, is_moments))), is_moments);
  low = added(low, row_of(job, work, bottom + 1U, quad, is_moments));
  store_sums(job, sums_at(job, work, job->moments_at, row + 1U, quad), added(low, second),
             is_moments);
  low = added(low, row_of(job, work, bottom + 2U, quad, is_moments));
  store_sums(job, sums_at(job, work, job->moments_at, row + 2U, quad), added(low, third),
             is_moments);
  low = added(low, row_of(job, work, bottom + 3U, quad, is_moments));
  store_sums(job, sums_at(job, work, job->moments_at, row + 3U, quad), low, is_moments);
}

FUNCTION Sums sum_across(const CameraJob* job, GLOBAL uchar* work, uint row, uint quad,
                         bool has_fifth) {
  GLOBAL const float* from = sums_at(job, work, job->moments_at, row, quad) - job->radius;
  Sums sums = load_sums(job, from, has_fifth);
  for (uint shift = 1; shift <= 2U * job->radius; ++shift) {
    sums = added(sums, load_sums(job, from + shift, has_fifth));
  }
  return sums;
}

FUNCTION float4 columns_of(uint quad) {
  return make_float4(0.0F, 1.0F, 2.0F, 3.0F) + AS(float, 4U * quad);
}

/// One over the pixels of each window, clipped to the image; 0 past the row's end.
FUNCTION float4 per_area(const CameraJob* job, uint row, uint quad) {
  const float4 column = columns_of(quad);
  const float4 radius = all_lanes(AS(float, job->radius));
  const float4 to_end = AS(float, job->width - 1U) - column;
  const uint rows = min(row, job->radius) + min(job->height - 1U - row, job->radius) + 1U;
  const float4 area = (min(column, radius) + min(to_end, radius) + 1.0F) * AS(float, rows);
  return to_end >= 0.0F ? 1.0F / area : all_lanes(0.0F);
}

FUNCTION void guided_moments_item(const CameraJob* job, Memory memory, uint index) {
  sum_down(job, memory.in, index, true);
}

MAP(guided_moments, CameraJob)

/// An item is a quad.
FUNCTION void guided_models_item(const CameraJob* job, Memory memory, uint index) {
  const uint quad = index % job->quads;
  const uint row = job->first_row + index / job->quads;
  const Sums sums = sum_across(job, memory.in, row, quad, true);
  const float4 per_count = 1.0F / max(sums.weight, all_lanes(1.0F));
  const float4 guide = sums.third * per_count;
  float4 mean = sums.first * per_count;
  float4 square = sums.second * per_count;
  float4 a;
  float4 b;
  if (job->image.y_at != 0U) {
    const float4 variance = max(sums.fourth * per_count - guide * guide, all_lanes(0.0F));
    a = (sums.fifth * per_count - guide * mean) / (variance + job->eps * (255.0F * 255.0F));
    b = mean - a * guide;
  } else {
    const float4 centre = rounded(guide);
    const float4 wholes = sums.third - sums.weight * centre;
    const float4 offset = (wholes + sums.first) * per_count;
    const float4 about_centre = ((sums.fourth - centre * sums.third) - centre * wholes) +
                                (sums.second - 2.0F * centre * sums.first);
    const float4 variance = max(about_centre * per_count - offset * offset, all_lanes(0.0F));
    mean = centre + offset;
    square = mean * mean + variance;
    a = variance / (variance + job->eps);
    b = mean - a * mean;
  }
  Sums model;
  model.weight = sums.weight * per_area(job, row, quad);
  model.first = model.weight * mean;
  model.second = model.weight * square;
  model.third = model.weight * a;
  model.fourth = model.fifth = model.weight * b;
  store_sums(job, sums_at(job, memory.in, job->models_at, row, quad), model, false);
}

MAP(guided_models, CameraJob)

FUNCTION void guided_blend_item(const CameraJob* job, Memory memory, uint index) {
  sum_down(job, memory.in, index, false);
}

MAP(guided_blend, CameraJob)

/// Into a plane of the frame, whose rows have no padding.
FUNCTION void store_pixels(const CameraJob* job, GLOBAL float* plane, uint row, uint quad,
                           float4 values) {
  GLOBAL float* to = plane + (row * job->width + 4U * quad);
  const uint left = job->width - 4U * quad;
  if (left >= 4U) {
    store4(values, to);
    return;
  }
  to[0] = LANE(values, 0);
  if (left > 1U) {
    to[1] = LANE(values, 1);
  }
  if (left > 2U) {
    to[2] = LANE(values, 2);
  }
}

/// An item is a quad. It writes the frame's planes, and keeps what has one surface behind it.
FUNCTION void guided_fill_item(const CameraJob* job, Memory memory, uint index) {
  const uint quad = index % job->quads;
  const uint row = job->first_row + index / job->quads;
  const Sums sums = sum_across(job, memory.in, row, quad, false);
  const float4 nearest = nearest_of(job, memory.in, row, quad);
  const float4 per_weight = 1.0F / sums.weight;
  const float4 mean = sums.first * per_weight;
  // Where depth guides itself and there is none, the mean stands in for it.
  const float4 own_guide = nearest > 0.0F ? nearest : mean;
  const float4 guide = job->image.y_at != 0U ? luma_of(job, memory.in, row, quad) : own_guide;
  const float4 filled = (sums.third * guide + sums.fourth) * per_weight;
  const float4 dense = filled > 0.0F ? filled : all_lanes(NAN);
  store_pixels(job, ARRAY_AT(float, memory.out, job->depth_at), row, quad, nearest);
  store_pixels(job, ARRAY_AT(float, memory.out, job->dense_at), row, quad, dense);
  store_pixels(job, ARRAY_AT(float, memory.out, job->confidence_at), row, quad,
               load4(sums_at(job, memory.in, job->models_at, row, quad)));

  const float4 limit = 0.06F + job->max_spread * mean;
  const float4 spread = sums.second * per_weight - mean * mean + (dense - mean) * (dense - mean);
  ARRAY_AT(float4, memory.in, job->trusted_at)
  [row * job->quads + quad] = spread <= limit * limit ? dense : all_lanes(NAN);
}

MAP(guided_fill, CameraJob)
