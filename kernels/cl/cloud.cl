// Point clouds on a device, and their rotations.

/// Where the arrays of a cloud start in a buffer, in bytes.
STRUCT(Cloud) {
  uint xyzi_at;
  uint time_at;
  uint tag_at;
  uint line_at;
  uint sensor_at;  ///< 0 unless the cloud is of several sensors.
};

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

/// The columns of a rotation. The last lanes are 0.
STRUCT(Rotation) {
  float4 x_axis;
  float4 y_axis;
  float4 z_axis;
};

/// Deskewing has a Rotation for each 2^20 ns of the frame.
enum { knot_shift = 20 };
