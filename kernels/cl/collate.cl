// Turns a batch of datagrams into a frame's points. A row is a slot and a column is one of its
// returns; the device's compaction calls these functions.

FUNCTION Slot collate_row(GLOBAL const uchar* batch, uint row) {
  return ARRAY_AT(const Slot, batch, 0)[row];
}

FUNCTION uint collate_columns(Slot slot) { return slot.records; }

/// The host compiles a second loop for such rows, with their branches decided.
FUNCTION bool collate_is_usual(Slot slot) { return slot.encoding == encoding_cartesian_tagged; }

FUNCTION bool collate_keeps(GLOBAL const uchar* batch, Slot slot, uint record) {
  return is_real_return(batch, slot, record);
}

FUNCTION float4 apply_pose(const CollateJob* job, float4 point) {
  return job->x_axis * LANE(point, 0) + job->y_axis * LANE(point, 1) +
         job->z_axis * LANE(point, 2) + job->origin + make_float4(0.0F, 0.0F, 0.0F, LANE(point, 3));
}

FUNCTION void collate_emit(const CollateJob* job, GLOBAL const uchar* batch, Slot slot, uint record,
                           GLOBAL uchar* frame, uint point) {
  const Return decoded = decode_return(batch, slot, record);
  const uint firing = firing_of(slot, record);
  GLOBAL float4* xyzi = ARRAY_AT(float4, frame, job->xyzi_at);
  GLOBAL uint* times = ARRAY_AT(uint, frame, job->time_at);
  xyzi[point] = job->has_pose != 0U ? apply_pose(job, decoded.xyzi) : decoded.xyzi;
  times[point] = slot.time_ns - job->start_ns + ((firing * slot.firing_q8 + 128U) >> 8U);
  frame[job->tag_at + point] = decoded.tag;
  frame[job->line_at + point] = AS(uchar, firing - small_quotient(firing, slot.lines) * slot.lines);
}

COMPACTION(collate, CollateJob, Slot)
