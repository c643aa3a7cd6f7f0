// The parameters of scan.cl.

STRUCT(ScanJob) {
  uint xyzi_at;    ///< In `in`.
  uint ranges_at;  ///< In `out`, with every bit set, which is a NaN.
  uint bearings;
  float height_low;
  float height_high;
};
