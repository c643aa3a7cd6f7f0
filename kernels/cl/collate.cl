// Turns a batch of datagrams, in `in`, into points. A row is a slot and a column is one of its
// returns; the device's compaction calls these functions.

FUNCTION Slot slot_at(Memory memory, uint row) { return ARRAY_AT(const Slot, memory.in, 0)[row]; }

FUNCTION Slot collate_row(const CollateJob* job, Memory memory, uint row) {
  return slot_at(memory, row);
}

FUNCTION uint collate_columns(Slot slot) { return slot.records; }

/// The host compiles a second loop for such rows, with their branches decided.
FUNCTION bool collate_is_usual(Slot slot) { return slot.encoding == encoding_cartesian_tagged; }

FUNCTION uint collate_judge(const CollateJob* job, Memory memory, Slot slot, uint record) {
  return is_real_return(memory.in, slot, record) ? verdict_keep : verdict_skip;
}

FUNCTION float4 apply_pose(const CollateJob* job, float4 point) {
  return job->has_pose != 0U ? rotated(job->rotation, point) + job->origin + only_intensity(point)
                             : point;
}

FUNCTION uint wrapped(uint index, uint capacity) {
  return index >= capacity ? index - capacity : index;
}

FUNCTION void collate_emit(const CollateJob* job, Memory memory, Slot slot, uint record,
                           uint index) {
  const Return decoded = decode_return(memory.in, slot, record);
  const uint firing = firing_of(slot, record);
  const uint point = wrapped(index, job->capacity);
  ARRAY_AT(float4, memory.out, job->to.xyzi_at)[point] = apply_pose(job, decoded.xyzi);
  ARRAY_AT(uint, memory.out, job->to.time_at)
  [point] = slot.time_ns - job->zero_ns + ((firing * slot.firing_q8 + 128U) >> 8U);
  ARRAY_AT(uchar, memory.out, job->to.tag_at)[point] = decoded.tag;
  ARRAY_AT(uchar, memory.out, job->to.line_at)
  [point] = AS(uchar, firing - small_quotient(firing, slot.lines) * slot.lines);
}

COMPACTION(collate, CollateJob, Slot)
