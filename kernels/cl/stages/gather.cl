// Makes a frame's cloud, in `out`, from the runs of its window, in `in`: on the frame's clock, in
// time order, and deskewed if asked.

/// A place in a run, for merging.
STRUCT(Cursor) {
  uint time_ns;
  uint run;
  uint next;
  uint end;
};

STRUCT(GatherJob) {
  Cloud to;
  uint runs_at;
  uint runs;
  uint knots_at;  ///< 0 for no deskewing.
  uint last_knot;
  uint buckets;  ///< Stretches of the frame that are merged apart.
  uint bucket_ns;
  uint cursors_at;
  uint cursors_each;  ///< A power of two, and at least `runs`.
};

FUNCTION GLOBAL const Run* run_at(const GatherJob* job, Memory memory, uint run) {
  return ARRAY_AT(const Run, memory.in, job->runs_at) + run;
}

FUNCTION uint time_in_frame(Memory memory, GLOBAL const Run* run, uint index) {
  const uint place = wrapped(run->first + index, run->capacity);
  const uint elapsed = ARRAY_AT(const uint, memory.in, run->cloud.time_at)[place] - run->stamp_ns;
  return run->offset_ns + elapsed + AS(uint, AS(int, AS(float, elapsed) * run->drift));
}

FUNCTION float4 deskewed(const GatherJob* job, Memory memory, float4 point, uint time_ns) {
  const uint knot = min(time_ns >> knot_shift, job->last_knot - 1U);
  GLOBAL const Rotation* knots = ARRAY_AT(const Rotation, memory.in, job->knots_at) + knot;
  const float share = AS(float, time_ns - (knot << knot_shift)) / AS(float, 1U << knot_shift);
  const float4 before = rotated(knots[0], point);
  return before + (rotated(knots[1], point) - before) * share + only_intensity(point);
}

FUNCTION void place_point(const GatherJob* job, Memory memory, GLOBAL const Run* run, uint index,
                          uint time_ns, uint point) {
  const uint place = wrapped(run->first + index, run->capacity);
  const float4 xyzi = ARRAY_AT(const float4, memory.in, run->cloud.xyzi_at)[place];
  const uchar tag = memory.in[run->cloud.tag_at + place];
  const uchar line = memory.in[run->cloud.line_at + place];
  ARRAY_AT(float4, memory.out, job->to.xyzi_at)
  [point] = job->knots_at != 0U ? deskewed(job, memory, xyzi, time_ns) : xyzi;
  ARRAY_AT(uint, memory.out, job->to.time_at)[point] = time_ns;
  memory.out[job->to.tag_at + point] = tag;
  memory.out[job->to.line_at + point] = line;
  if (job->to.sensor_at != 0U) {
    memory.out[job->to.sensor_at + point] = AS(uchar, run->sensor);
  }
}

/// With one run, an item is a point.
FUNCTION void unroll_item(const GatherJob* job, Memory memory, uint point) {
  GLOBAL const Run* run = run_at(job, memory, 0);
  place_point(job, memory, run, point, time_in_frame(memory, run, point), point);
}

MAP(unroll, GatherJob)

/// How many of the run's points come before the bucket. This never falls from one bucket to the
/// next, even if the run's times are out of order.
FUNCTION uint points_before(const GatherJob* job, Memory memory, GLOBAL const Run* run,
                            uint bucket) {
  uint low = bucket == job->buckets ? run->count : 0U;
  uint high = run->count;
  while (low < high) {
    const uint middle = (low + high) / 2U;
    if (time_in_frame(memory, run, middle) < bucket * job->bucket_ns) {
      low = middle + 1U;
    } else {
      high = middle;
    }
  }
  return low;
}

/// Adds a cursor to the sorted, circular queue [front, back). Sensors fire in turn, so its place
/// is at or near the back, however many there are.
FUNCTION void enqueue(GLOBAL Cursor* queue, uint mask, uint front, uint back, Cursor cursor) {
  for (; back != front; --back) {
    const Cursor ahead = queue[(back - 1U) & mask];
    if (ahead.time_ns < cursor.time_ns ||
        (ahead.time_ns == cursor.time_ns && ahead.run < cursor.run)) {
      break;
    }
    queue[back & mask] = ahead;
  }
  queue[back & mask] = cursor;
}

/// With several runs, an item merges one bucket's points. Equal times go in the runs' order.
FUNCTION void merge_item(const GatherJob* job, Memory memory, uint bucket) {
  const uint first_cursor = bucket * job->cursors_each;
  GLOBAL Cursor* queue = ARRAY_AT(Cursor, memory.in, job->cursors_at) + first_cursor;
  const uint mask = job->cursors_each - 1U;
  uint front = 0;
  uint back = 0;
  uint point = 0;
  for (uint index = 0; index < job->runs; ++index) {
    GLOBAL const Run* run = run_at(job, memory, index);
    Cursor cursor;
    cursor.run = index;
    cursor.next = points_before(job, memory, run, bucket);
    cursor.end = points_before(job, memory, run, bucket + 1U);
    point += cursor.next;
    if (cursor.next < cursor.end) {
      cursor.time_ns = time_in_frame(memory, run, cursor.next);
      enqueue(queue, mask, front, back++, cursor);
    }
  }
  while (front != back) {
    Cursor cursor = queue[front++ & mask];
    GLOBAL const Run* run = run_at(job, memory, cursor.run);
    place_point(job, memory, run, cursor.next, cursor.time_ns, point++);
    if (++cursor.next < cursor.end) {
      cursor.time_ns = time_in_frame(memory, run, cursor.next);
      enqueue(queue, mask, front, back++, cursor);
    }
  }
}

MAP(merge, GatherJob)
