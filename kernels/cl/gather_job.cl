// The parameters of gather.cl.

/// Collated points of one sensor on one clock, in time order, in a circular cloud.
STRUCT(Run) {
  Cloud cloud;
  uint capacity;
  uint first;
  uint count;
  uint stamp_ns;   ///< A stored time that no point of the run precedes.
  uint offset_ns;  ///< That instant in the frame.
  float drift;     ///< Seconds that the frame's clock gains in one of the sensor's.
  uint sensor;
};

/// A place in a run, for merging.
STRUCT(Cursor) {
  uint time_ns;
  uint run;
  uint next;
  uint end;
};

/// Deskewing has a Rotation for each 2^20 ns of the frame.
enum { knot_shift = 20 };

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
