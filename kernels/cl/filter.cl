// collate.cl with a stream's filters in the same compaction.

FUNCTION bool is_within(float value, float low, float high) {
  return value >= low && value <= high;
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

FUNCTION Slot filter_row(const FilterJob* job, Memory memory, uint row) {
  return slot_at(memory, row);
}

FUNCTION uint filter_columns(Slot slot) { return collate_columns(slot); }

FUNCTION bool filter_is_usual(Slot slot) { return collate_is_usual(slot); }

FUNCTION uint filter_judge(const FilterJob* job, Memory memory, Slot slot, uint record) {
  if (!is_real_return(memory.in, slot, record)) {
    return verdict_skip;
  }
  const Return decoded = decode_return(memory.in, slot, record);
  const uint place = record - firing_of(slot, record) * slot.returns;
  const bool passes =
      ((job->returns >> place) & 1U) != 0U &&
      ((job->dropped_tags[decoded.tag / 32U] >> (decoded.tag % 32U)) & 1U) == 0U &&
      is_within(LANE(decoded.xyzi, 3), job->reflectivity_low, job->reflectivity_high) &&
      is_within(range_squared(decoded.xyzi), job->range_low, job->range_high) &&
      (job->has_view == 0U || is_in_view(job, decoded.xyzi)) &&
      (job->boxes == 0U || passes_boxes(job, apply_pose(&job->collate, decoded.xyzi)));
  return passes ? verdict_keep : verdict_drop;
}

FUNCTION void filter_emit(const FilterJob* job, Memory memory, Slot slot, uint record, uint index) {
  collate_emit(&job->collate, memory, slot, record, index);
}

COMPACTION(filter, FilterJob, Slot)
