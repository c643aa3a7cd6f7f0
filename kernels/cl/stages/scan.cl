// The level distance of the nearest point at each bearing, and the bearings that have points.
// An item is a point.

STRUCT(ScanJob) {
  uint xyzi_at;    ///< In `in`.
  uint ranges_at;  ///< In `out`, with every bit set, which is a NaN.
  uint seen_at;    ///< In `out`: a byte for each bearing.
  uint bearings;
  float height_low;
  float height_high;
};

FUNCTION void scan_item(const ScanJob* job, Memory memory, uint index) {
  const float4 point = ARRAY_AT(const float4, memory.in, job->xyzi_at)[index];
  const bool is_in_band = is_within(LANE(point, 2), job->height_low, job->height_high);
  // Finding a bearing is most of the cost, and a sample of the others shows where a sensor looked.
  if (!is_in_band && (index & 15U) != 0U) {
    return;
  }
  const float turns = azimuth_of(point) * (0.5F / M_PI_F) + 0.5F;
  const uint bearing = min(AS(uint, turns * AS(float, job->bearings)), job->bearings - 1U);
  ARRAY_AT(uchar, memory.out, job->seen_at)[bearing] = 1;
  if (is_in_band) {
    // The bits of floats that are not negative are in the same order as their values.
    atomic_min(ARRAY_AT(uint, memory.out, job->ranges_at) + bearing,
               as_uint(sqrt(level_squared(point))));
  }
}

MAP(scan, ScanJob)
