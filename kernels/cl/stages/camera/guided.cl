// The guided filter for sparse depth, on a strip of `lane_count` pixels at a time. Its products,
// powers and box means are fused into four steps: sums down the columns and then along the rows
// give each window's linear model, and the same again averages the models. All sums are direct:
// long running ones would lose the variance at a LiDAR's ranges.

/// What is summed over a window. With an image, the fields are 1, p, p², I, I² and I·p for each
/// depth p, with I from 0 to 255. Without one, p is split into whole metres h and a rest, so that
/// its variance stays exact: 1, p - h, p² - h², h and h². Of a model they are its weight, and that
/// times the mean of p, the mean of p², a and b.
STRUCT(Sums) {
  floatn weight;
  floatn first;
  floatn second;
  floatn third;
  floatn fourth;
  floatn fifth;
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
FUNCTION uint field_step(const CameraJob* job) { return job->stride + 2U * max_guided_radius; }

FUNCTION GLOBAL float* sums_at(const CameraJob* job, GLOBAL uchar* work, SumRows rows, uint row,
                               uint strip) {
  return ARRAY_AT(float, work, rows.at) +
         ((row & rows.mask) * 6U * field_step(job) + max_guided_radius + lane_count * strip);
}

FUNCTION Sums load_sums(const CameraJob* job, GLOBAL const float* from, bool has_fifth) {
  const uint step = field_step(job);
  Sums sums;
  sums.weight = load_lanes(from);
  sums.first = load_lanes(from += step);
  sums.second = load_lanes(from += step);
  sums.third = load_lanes(from += step);
  sums.fourth = load_lanes(from += step);
  sums.fifth = has_fifth ? load_lanes(from + step) : all_lanes(0.0F);
  return sums;
}

FUNCTION void store_sums(const CameraJob* job, GLOBAL float* to, Sums sums, bool has_fifth) {
  const uint step = field_step(job);
  store_lanes(sums.weight, to);
  store_lanes(sums.first, to += step);
  store_lanes(sums.second, to += step);
  store_lanes(sums.third, to += step);
  store_lanes(sums.fourth, to += step);
  if (has_fifth) {
    store_lanes(sums.fifth, to + step);
  }
}

FUNCTION floatn nearest_of(const CameraJob* job, GLOBAL const uchar* work, uint row, uint strip) {
  return load_lanes(ARRAY_AT(const float, work, job->nearest_at) +
                    AS(uint, lane_count * (row * job->strips + strip)));
}

FUNCTION floatn luma_of(const CameraJob* job, GLOBAL const uchar* work, uint row, uint strip) {
  return load_byte_lanes(work + (job->image.y_at + row * job->width + lane_count * strip));
}

/// To a whole number, for values from 0 to 2^22.
FUNCTION floatn rounded(floatn value) { return (value + 8388608.0F) - 8388608.0F; }

FUNCTION Sums moments_of(const CameraJob* job, GLOBAL const uchar* work, uint row, uint strip) {
  const floatn nearest = nearest_of(job, work, row, strip);
  const intn is_measured = nearest > 0.0F;
  const floatn depth = is_measured ? nearest : all_lanes(0.0F);
  Sums sums;
  sums.weight = is_measured ? all_lanes(1.0F) : all_lanes(0.0F);
  if (job->image.y_at != 0U) {
    sums.third = sums.weight * luma_of(job, work, row, strip);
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
FUNCTION Sums row_of(const CameraJob* job, GLOBAL uchar* work, uint row, uint strip,
                     bool is_moments) {
  if (row >= job->height) {
    return no_sums();
  }
  return is_moments ? moments_of(job, work, row, strip)
                    : load_sums(job, sums_at(job, work, job->models, row, strip), false);
}

/// An item is four rows of a strip, whose windows share most of their rows.
FUNCTION void sum_down(const CameraJob* job, GLOBAL uchar* work, uint index, bool is_moments) {
  const uint strip = index % job->strips;
  const uint row = job->first_row + index / job->strips * 4U;
  const uint top = row - job->radius;
  const uint bottom = row + job->radius;
  Sums low = no_sums();
  for (uint each = top + 3U; each != bottom + 1U; ++each) {
    low = added(low, row_of(job, work, each, strip, is_moments));
  }
  const Sums third = row_of(job, work, top + 2U, strip, is_moments);
  const Sums second = added(third, row_of(job, work, top + 1U, strip, is_moments));
  store_sums(job, sums_at(job, work, job->columns, row, strip),
             added(low, added(second, row_of(job, work, top, strip, is_moments))), is_moments);
  low = added(low, row_of(job, work, bottom + 1U, strip, is_moments));
  store_sums(job, sums_at(job, work, job->columns, row + 1U, strip), added(low, second),
             is_moments);
  low = added(low, row_of(job, work, bottom + 2U, strip, is_moments));
  store_sums(job, sums_at(job, work, job->columns, row + 2U, strip), added(low, third), is_moments);
  low = added(low, row_of(job, work, bottom + 3U, strip, is_moments));
  store_sums(job, sums_at(job, work, job->columns, row + 3U, strip), low, is_moments);
}

FUNCTION Sums sum_across(const CameraJob* job, GLOBAL uchar* work, uint row, uint strip,
                         bool has_fifth) {
  GLOBAL const float* from = sums_at(job, work, job->columns, row, strip) - job->radius;
  Sums sums = load_sums(job, from, has_fifth);
  for (uint shift = 1; shift <= 2U * job->radius; ++shift) {
    sums = added(sums, load_sums(job, from + shift, has_fifth));
  }
  return sums;
}

FUNCTION floatn columns_of(uint strip) { return lane_numbers() + AS(float, lane_count* strip); }

/// One over the pixels of each window, clipped to the image; 0 past the row's end.
FUNCTION floatn per_area(const CameraJob* job, uint row, uint strip) {
  const floatn column = columns_of(strip);
  const floatn radius = all_lanes(AS(float, job->radius));
  const floatn to_end = AS(float, job->width - 1U) - column;
  const uint rows = min(row, job->radius) + min(job->height - 1U - row, job->radius) + 1U;
  const floatn area = (min(column, radius) + min(to_end, radius) + 1.0F) * AS(float, rows);
  return to_end >= 0.0F ? 1.0F / area : all_lanes(0.0F);
}

FUNCTION void guided_moments_item(const CameraJob* job, Memory memory, uint index) {
  sum_down(job, memory.in, index, true);
}

/// An item is a strip.
FUNCTION void guided_models_item(const CameraJob* job, Memory memory, uint index) {
  const uint strip = index % job->strips;
  const uint row = job->first_row + index / job->strips;
  const Sums sums = sum_across(job, memory.in, row, strip, true);
  const floatn per_count = 1.0F / max(sums.weight, all_lanes(1.0F));
  const floatn guide = sums.third * per_count;
  floatn mean = sums.first * per_count;
  floatn square = sums.second * per_count;
  floatn a;
  floatn b;
  if (job->image.y_at != 0U) {
    const floatn variance = max(sums.fourth * per_count - guide * guide, all_lanes(0.0F));
    a = (sums.fifth * per_count - guide * mean) / (variance + job->eps * (255.0F * 255.0F));
    b = mean - a * guide;
  } else {
    const floatn centre = rounded(guide);
    const floatn wholes = sums.third - sums.weight * centre;
    const floatn offset = (wholes + sums.first) * per_count;
    const floatn about_centre = ((sums.fourth - centre * sums.third) - centre * wholes) +
                                (sums.second - 2.0F * centre * sums.first);
    const floatn variance = max(about_centre * per_count - offset * offset, all_lanes(0.0F));
    mean = centre + offset;
    square = mean * mean + variance;
    a = variance / (variance + job->eps);
    b = mean - a * mean;
  }
  Sums model;
  model.weight = sums.weight * per_area(job, row, strip);
  model.first = model.weight * mean;
  model.second = model.weight * square;
  model.third = model.weight * a;
  model.fourth = model.fifth = model.weight * b;
  store_sums(job, sums_at(job, memory.in, job->models, row, strip), model, false);
}

FUNCTION void guided_blend_item(const CameraJob* job, Memory memory, uint index) {
  sum_down(job, memory.in, index, false);
}

/// Into a plane of the frame, whose rows have no padding.
FUNCTION void store_pixels(const CameraJob* job, GLOBAL float* plane, uint row, uint strip,
                           floatn values) {
  GLOBAL float* to = plane + (row * job->width + lane_count * strip);
  const uint left = job->width - lane_count * strip;
  if (left >= lane_count) {
    store_lanes(values, to);
    return;
  }
  float lanes[lane_count];
  store_lanes(values, lanes);
  for (uint lane = 0; lane < left; ++lane) {
    to[lane] = lanes[lane];
  }
}

/// An item is a strip. It writes the frame's planes, and keeps what has one surface behind it.
FUNCTION void guided_fill_item(const CameraJob* job, Memory memory, uint index) {
  const uint strip = index % job->strips;
  const uint row = job->first_row + index / job->strips;
  const Sums sums = sum_across(job, memory.in, row, strip, false);
  const floatn nearest = nearest_of(job, memory.in, row, strip);
  const floatn per_weight = 1.0F / sums.weight;
  const floatn mean = sums.first * per_weight;
  const floatn guide = job->image.y_at != 0U ? luma_of(job, memory.in, row, strip) : nearest;
  // Where depth guides itself and there is none, the mean is all that is known.
  const floatn filled = guide >= 0.0F ? (sums.third * guide + sums.fourth) * per_weight : mean;
  const floatn dense = filled > 0.0F ? filled : all_lanes(NAN);
  store_pixels(job, ARRAY_AT(float, memory.out, job->depth_at), row, strip, nearest);
  store_pixels(job, ARRAY_AT(float, memory.out, job->dense_at), row, strip, dense);
  store_pixels(job, ARRAY_AT(float, memory.out, job->confidence_at), row, strip,
               load_lanes(sums_at(job, memory.in, job->models, row, strip)));

  const floatn limit = 0.06F + job->max_spread * mean;
  const floatn spread = sums.second * per_weight - mean * mean + (dense - mean) * (dense - mean);
  store_lanes(spread <= limit * limit ? dense : all_lanes(NAN),
              ARRAY_AT(float, memory.in, job->trusted_at) +
                  AS(uint, lane_count * (row * job->strips + strip)));
}

MAP(guided_moments, CameraJob)
MAP(guided_models, CameraJob)
MAP(guided_blend, CameraJob)
MAP(guided_fill, CameraJob)
