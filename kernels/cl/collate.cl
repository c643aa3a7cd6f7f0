// What every maker's decoder shares: reading a batch, and filtering, posing and storing a return.

STRUCT(CollateJob) {
  Rotation rotation;
  float4 origin;
  uint has_pose;
  uint zero_ns;   ///< The row time that becomes 0. Times wrap.
  uint capacity;  ///< Output indices from here on wrap to 0.
  Cloud to;
};

enum { max_boxes = 16 };

/// Each pair of bounds is inclusive.
STRUCT(FilterJob) {
  CollateJob collate;
  float4 box_low[max_boxes];  ///< Those to keep, then those to drop.
  float4 box_high[max_boxes];
  uint keep_boxes;
  uint boxes;
  float range_low;  ///< Squared.
  float range_high;
  float reflectivity_low;
  float reflectivity_high;
  uint has_view;
  float azimuth_low;  ///< Radians. Above the other bound, the view goes through the back.
  float azimuth_high;
  float elevation_low;
  float elevation_high;
  uint returns;          ///< Bit k keeps a firing's return k, from 0.
  uint dropped_tags[8];  ///< A bit for each value of the tag.
};

STRUCT(ReflectivityJob) {
  uint sums_at;  ///< A ReflectivitySum for each row.
};

/// Over the real returns of a row.
STRUCT(ReflectivitySum) {
  uint sum;
  uint count;
};

/// What a decoder makes of one record.
STRUCT(Return) {
  float4 xyzi;   ///< Metres in the sensor's frame, and reflectivity.
  uint time_ns;  ///< After the datagram's stamp.
  uint echo;     ///< Its place among the returns of its firing, from 0.
  uchar tag;
  uchar line;
};

FUNCTION uint load_u16(GLOBAL const uchar* bytes) {
  return AS(uint, bytes[0]) | (AS(uint, bytes[1]) << 8U);
}

FUNCTION int load_i16(GLOBAL const uchar* bytes) {
  return AS(int, load_u16(bytes) ^ 0x8000U) - 0x8000;
}

FUNCTION uint load_u32(GLOBAL const uchar* bytes) { return AS(uint, load_i32(bytes)); }

/// The batch is in `in`, and starts with the table of its rows.
FUNCTION Row row_at(Memory memory, uint index) { return ARRAY_AT(const Row, memory.in, 0)[index]; }

FUNCTION float4 apply_pose(const CollateJob* job, float4 point) {
  return job->has_pose != 0U ? rotated(job->rotation, point) + job->origin + only_intensity(point)
                             : point;
}

FUNCTION uint wrapped(uint index, uint capacity) {
  return index >= capacity ? index - capacity : index;
}

FUNCTION void store_return(const CollateJob* job, Memory memory, Row row, Return decoded,
                           uint index) {
  const uint point = wrapped(index, job->capacity);
  ARRAY_AT(float4, memory.out, job->to.xyzi_at)[point] = apply_pose(job, decoded.xyzi);
  ARRAY_AT(uint, memory.out, job->to.time_at)[point] = row.time_ns - job->zero_ns + decoded.time_ns;
  ARRAY_AT(uchar, memory.out, job->to.tag_at)[point] = decoded.tag;
  ARRAY_AT(uchar, memory.out, job->to.line_at)[point] = decoded.line;
}

FUNCTION bool is_in_view(const FilterJob* job, float4 point) {
  const float azimuth = azimuth_of(point);
  const bool is_facing = job->azimuth_low <= job->azimuth_high
                             ? is_within(azimuth, job->azimuth_low, job->azimuth_high)
                             : azimuth >= job->azimuth_low || azimuth <= job->azimuth_high;
  return is_facing && is_within(elevation_of(point), job->elevation_low, job->elevation_high);
}

FUNCTION bool passes_boxes(const FilterJob* job, float4 point) {
  uint inside = 0;
  for (uint box = 0; box < job->boxes; ++box) {
    inside |= (all((point >= job->box_low[box]) & (point <= job->box_high[box])) ? 1U : 0U) << box;
  }
  return (inside >> job->keep_boxes) == 0U && (inside != 0U || job->keep_boxes == 0U);
}

FUNCTION bool passes_filters(const FilterJob* job, Return decoded) {
  return ((job->returns >> decoded.echo) & 1U) != 0U &&
         ((job->dropped_tags[decoded.tag / 32U] >> (decoded.tag % 32U)) & 1U) == 0U &&
         is_within(LANE(decoded.xyzi, 3), job->reflectivity_low, job->reflectivity_high) &&
         is_within(range_squared(decoded.xyzi), job->range_low, job->range_high) &&
         (job->has_view == 0U || is_in_view(job, decoded.xyzi)) &&
         (job->boxes == 0U || passes_boxes(job, apply_pose(&job->collate, decoded.xyzi)));
}
