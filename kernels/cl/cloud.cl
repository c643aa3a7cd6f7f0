// Where the arrays of a point cloud start in a buffer, in bytes.

STRUCT(Cloud) {
  uint xyzi_at;
  uint time_at;
  uint tag_at;
  uint line_at;
  uint sensor_at;  ///< 0 unless the cloud is of several sensors.
};
