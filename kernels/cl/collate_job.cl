// The parameters of collate.cl and filter.cl.

/// The columns of a rotation. The last lanes are 0.
STRUCT(Rotation) {
  float4 x_axis;
  float4 y_axis;
  float4 z_axis;
};

STRUCT(CollateJob) {
  Rotation rotation;
  float4 origin;
  uint has_pose;
  uint zero_ns;   ///< The slot time that becomes 0. Times wrap.
  uint capacity;  ///< Output indices from here on wrap to 0.
  Cloud to;
};

enum { max_boxes = 16 };

/// Each pair of bounds is inclusive.
STRUCT(FilterJob) {
  CollateJob collate;
  float4 box_low[max_boxes];  ///< Those to keep, then those to drop.
  float4 box_high[max_boxes];
  uint keep_boxes;
  uint boxes;
  float range_low;  ///< Squared.
  float range_high;
  float reflectivity_low;
  float reflectivity_high;
  uint has_view;
  float azimuth_low;  ///< Radians. Above the other bound, the view goes through the back.
  float azimuth_high;
  float elevation_low;
  float elevation_high;
  uint returns;          ///< Bit k keeps a firing's return k, from 0.
  uint dropped_tags[8];  ///< A bit for each value of the tag.
};

STRUCT(ReflectivityJob) {
  uint means_at;  ///< A float a slot.
};
