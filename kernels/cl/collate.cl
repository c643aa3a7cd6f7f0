// Turns a batch of datagrams into a frame's points. A row is a slot and a column is one of its
// returns; the device's compaction calls these functions.

FUNCTION Slot collate_row(GLOBAL const uchar* batch, uint row) {
  return ARRAY_AT(const Slot, batch, 0)[row];
}

FUNCTION uint collate_columns(Slot slot) { return slot.records; }

FUNCTION bool collate_keeps(GLOBAL const uchar* batch, Slot slot, uint record) {
  return is_real_return(batch, slot, record);
}

FUNCTION float4 apply_pose(const CollateJob* job, float4 point) {
  return job->x_axis * point.x + job->y_axis * point.y + job->z_axis * point.z + job->origin +
         make_float4(0.0F, 0.0F, 0.0F, point.w);
}

FUNCTION void collate_emit(const CollateJob* job, GLOBAL const uchar* batch, Slot slot, uint record,
                           GLOBAL uchar* frame, uint point) {
  const Return decoded = decode_return(batch, slot, record);
  const uint firing = firing_of(slot, record);
  ARRAY_AT(float4, frame, job->xyzi_at)
  [point] = job->has_pose != 0U ? apply_pose(job, decoded.xyzi) : decoded.xyzi;
  ARRAY_AT(uint, frame, job->time_at)
  [point] = slot.time_ns - job->start_ns + ((firing * slot.firing_q8 + 128U) >> 8U);
  frame[job->tag_at + point] = decoded.tag;
  frame[job->line_at + point] = AS(uchar, firing - small_quotient(firing, slot.lines) * slot.lines);
}

COMPACTION(collate, CollateJob, Slot)
