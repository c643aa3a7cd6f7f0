// Reads one return out of a Livox datagram, which is one row.

/// How the returns of a datagram are laid out. All fields are little-endian and unaligned.
enum Encoding {
  encoding_cartesian,         ///< i32 x, y, z in mm, u8 reflectivity
  encoding_cartesian_tagged,  ///< the same, then u8 tag
  encoding_centimetres,       ///< i16 x, y, z in cm, u8 reflectivity, u8 tag
  encoding_spherical,         ///< u32 depth in mm, u16 zenith, azimuth in 0.01°, u8 reflectivity
  encoding_spherical_tagged,  ///< the same, then u8 tag
  encoding_spherical_shared   ///< per firing u16 zenith, azimuth; per return depth, reflectivity,
                              ///< tag
};

/// Exact for a value and a divisor under 256. The reciprocal is the same for a whole row, so the
/// host divides once per datagram instead of once per point.
FUNCTION uint small_quotient(uint value, uint divisor) {
  return (value * (65536U / divisor + 1U)) >> 16U;
}

FUNCTION bool is_cartesian(Row row) { return row.encoding <= encoding_cartesian_tagged; }

FUNCTION uint firing_of(Row row, uint record) { return small_quotient(record, row.returns); }

/// Where a return's first coordinate or depth lies in the batch.
FUNCTION uint record_at(Row row, uint record) {
  if (is_cartesian(row)) {
    return row.samples_at + record * (row.encoding == encoding_cartesian ? 13U : 14U);
  }
  if (row.encoding == encoding_centimetres) {
    return row.samples_at + record * 8U;
  }
  if (row.encoding == encoding_spherical_shared) {
    return row.samples_at + (firing_of(row, record) + 1U) * 4U + record * 6U;
  }
  return row.samples_at + record * (row.encoding == encoding_spherical ? 9U : 10U);
}

/// An empty return can carry a reflectivity, a tag and angles, so only its distance counts.
FUNCTION bool livox_is_real(GLOBAL const uchar* batch, Row row, uint record) {
  GLOBAL const uchar* bytes = batch + record_at(row, record);
  if (is_cartesian(row)) {
    return !are_12_zeros(bytes);
  }
  return (load_u32(bytes) | (row.encoding == encoding_centimetres ? load_u16(bytes + 4) : 0U)) !=
         0U;
}

FUNCTION uchar reflectivity_of(GLOBAL const uchar* batch, Row row, uint record) {
  GLOBAL const uchar* bytes = batch + record_at(row, record);
  if (is_cartesian(row)) {
    return bytes[12];
  }
  if (row.encoding == encoding_centimetres) {
    return bytes[6];
  }
  return bytes[row.encoding == encoding_spherical_shared ? 4 : 8];
}

FUNCTION float4 from_spherical(uint depth_mm, GLOBAL const uchar* angles, uchar reflectivity) {
  const float radians_per_unit = 1.745329252e-4F;
  // Angles about zero keep the most precision, and the view is centred on them.
  const int turn = AS(int, load_u16(angles + 2));
  const float azimuth = AS(float, turn > 18000 ? turn - 36000 : turn) * radians_per_unit;
  const float elevation = AS(float, 9000 - AS(int, load_u16(angles))) * radians_per_unit;
  const float depth = AS(float, depth_mm);
  const float level = depth * cos(elevation);
  return make_float4(level * cos(azimuth), level * sin(azimuth), depth * sin(elevation),
                     AS(float, reflectivity));
}

FUNCTION Return livox_decode(GLOBAL const uchar* batch, Row row, uint record) {
  GLOBAL const uchar* bytes = batch + record_at(row, record);
  const uchar reflectivity = reflectivity_of(batch, row, record);
  Return decoded;
  if (is_cartesian(row)) {
    decoded.xyzi = convert_float4(load_int4(bytes) & make_int4(-1, -1, -1, 0xFF));
    decoded.tag = row.encoding == encoding_cartesian ? 0 : bytes[13];
  } else if (row.encoding == encoding_centimetres) {
    decoded.xyzi = convert_float4(make_int4(10 * load_i16(bytes), 10 * load_i16(bytes + 2),
                                            10 * load_i16(bytes + 4), reflectivity));
    decoded.tag = bytes[7];
  } else if (row.encoding == encoding_spherical_shared) {
    const uint angles_at = row.samples_at + firing_of(row, record) * (4U + 6U * row.returns);
    decoded.xyzi = from_spherical(load_u32(bytes), batch + angles_at, reflectivity);
    decoded.tag = bytes[5];
  } else {
    decoded.xyzi = from_spherical(load_u32(bytes), bytes + 4, reflectivity);
    decoded.tag = row.encoding == encoding_spherical ? 0 : bytes[9];
  }
  // Dividing gives the float nearest to the millimetres; multiplying by 0.001 does not.
  decoded.xyzi = decoded.xyzi / make_float4(1000.0F, 1000.0F, 1000.0F, 1.0F);
  const uint firing = firing_of(row, record);
  decoded.time_ns = (firing * row.firing_q8 + 128U) >> 8U;
  decoded.echo = record - firing * row.returns;
  decoded.line = AS(uchar, firing - small_quotient(firing, row.lines) * row.lines);
  return decoded;
}

FUNCTION bool livox_is_usual(Row row) { return row.encoding == encoding_cartesian_tagged; }
