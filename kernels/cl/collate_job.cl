// The parameters of collate.cl.

STRUCT(CollateJob) {
  /// The columns of the sensor's pose. The last lanes are 0.
  float4 x_axis;
  float4 y_axis;
  float4 z_axis;
  float4 origin;
  uint has_pose;
  uint start_ns;  ///< The time_ns of the frame's first slot.
  /// Where each section starts in the output, in bytes.
  uint xyzi_at;
  uint time_at;
  uint tag_at;
  uint line_at;
};
