// Directions and rotations.

FUNCTION float4 rotated(Rotation rotation, float4 point) {
  return rotation.x_axis * LANE(point, 0) + rotation.y_axis * LANE(point, 1) +
         rotation.z_axis * LANE(point, 2);
}

FUNCTION float4 only_intensity(float4 point) {
  return make_float4(0.0F, 0.0F, 0.0F, LANE(point, 3));
}

/// The square of the distance from the z axis.
FUNCTION float level_squared(float4 point) {
  return LANE(point, 0) * LANE(point, 0) + LANE(point, 1) * LANE(point, 1);
}

FUNCTION float range_squared(float4 point) {
  return level_squared(point) + LANE(point, 2) * LANE(point, 2);
}

/// atan2 to within 4e-7, which unlike the libraries' is the same on every device.
FUNCTION float angle_of(float y, float x) {
  const float t = min(fabs(x), fabs(y)) / max(max(fabs(x), fabs(y)), 1e-30F);
  const float t2 = t * t;
  const float t4 = t2 * t2;
  // Interpolates atan(t) / t at eight Chebyshev nodes in t².
  const float low = (0.999999882F - 0.333318127F * t2) + (0.199669618F - 0.140032902F * t2) * t4;
  const float high =
      (0.0986886546F - 0.0588297531F * t2) + (0.0237805186F - 0.00455979199F * t2) * t4;
  const float octant = t * (low + high * (t4 * t4));
  const float quadrant = fabs(y) > fabs(x) ? M_PI_F / 2.0F - octant : octant;
  return copysign(x < 0.0F ? M_PI_F - quadrant : quadrant, y);
}

FUNCTION float azimuth_of(float4 point) { return angle_of(LANE(point, 1), LANE(point, 0)); }

FUNCTION float elevation_of(float4 point) {
  return angle_of(LANE(point, 2), sqrt(level_squared(point)));
}

FUNCTION bool is_within(float value, float low, float high) {
  return value >= low && value <= high;
}
