// Reads one return out of a datagram.

FUNCTION uint load_u16(GLOBAL const uchar* bytes) {
  return AS(uint, bytes[0]) | (AS(uint, bytes[1]) << 8U);
}

FUNCTION int load_i16(GLOBAL const uchar* bytes) {
  return AS(int, load_u16(bytes) ^ 0x8000U) - 0x8000;
}

FUNCTION uint load_u32(GLOBAL const uchar* bytes) { return AS(uint, load_i32(bytes)); }

/// Exact for a value and a divisor under 256. The reciprocal is the same for a whole slot, so the
/// host divides once per datagram instead of once per point.
FUNCTION uint small_quotient(uint value, uint divisor) {
  return (value * (65536U / divisor + 1U)) >> 16U;
}

FUNCTION bool is_cartesian(Slot slot) { return slot.encoding <= encoding_cartesian_tagged; }

FUNCTION uint firing_of(Slot slot, uint record) { return small_quotient(record, slot.returns); }

/// Where a return's first coordinate or depth lies in the batch.
FUNCTION uint record_at(Slot slot, uint record) {
  if (is_cartesian(slot)) {
    return slot.samples_at + record * (slot.encoding == encoding_cartesian ? 13U : 14U);
  }
  if (slot.encoding == encoding_centimetres) {
    return slot.samples_at + record * 8U;
  }
  if (slot.encoding == encoding_spherical_shared) {
    return slot.samples_at + (firing_of(slot, record) + 1U) * 4U + record * 6U;
  }
  return slot.samples_at + record * (slot.encoding == encoding_spherical ? 9U : 10U);
}

/// An empty return can carry a reflectivity, a tag and angles, so only its distance counts.
FUNCTION bool is_real_return(GLOBAL const uchar* batch, Slot slot, uint record) {
  GLOBAL const uchar* bytes = batch + record_at(slot, record);
  if (is_cartesian(slot)) {
    return !are_12_zeros(bytes);
  }
  return (load_u32(bytes) | (slot.encoding == encoding_centimetres ? load_u16(bytes + 4) : 0U)) !=
         0U;
}

FUNCTION uchar reflectivity_of(GLOBAL const uchar* batch, Slot slot, uint record) {
  GLOBAL const uchar* bytes = batch + record_at(slot, record);
  if (is_cartesian(slot)) {
    return bytes[12];
  }
  if (slot.encoding == encoding_centimetres) {
    return bytes[6];
  }
  return bytes[slot.encoding == encoding_spherical_shared ? 4 : 8];
}

STRUCT(Return) {
  float4 xyzi;  ///< Metres in the sensor's frame, and reflectivity.
  uchar tag;
};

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

FUNCTION Return decode_return(GLOBAL const uchar* batch, Slot slot, uint record) {
  GLOBAL const uchar* bytes = batch + record_at(slot, record);
  const uchar reflectivity = reflectivity_of(batch, slot, record);
  Return decoded;
  if (is_cartesian(slot)) {
    decoded.xyzi = convert_float4(load_int4(bytes) & make_int4(-1, -1, -1, 0xFF));
    decoded.tag = slot.encoding == encoding_cartesian ? 0 : bytes[13];
  } else if (slot.encoding == encoding_centimetres) {
    decoded.xyzi = convert_float4(make_int4(10 * load_i16(bytes), 10 * load_i16(bytes + 2),
                                            10 * load_i16(bytes + 4), reflectivity));
    decoded.tag = bytes[7];
  } else if (slot.encoding == encoding_spherical_shared) {
    const uint angles_at = slot.samples_at + firing_of(slot, record) * (4U + 6U * slot.returns);
    decoded.xyzi = from_spherical(load_u32(bytes), batch + angles_at, reflectivity);
    decoded.tag = bytes[5];
  } else {
    decoded.xyzi = from_spherical(load_u32(bytes), bytes + 4, reflectivity);
    decoded.tag = slot.encoding == encoding_spherical ? 0 : bytes[9];
  }
  // Dividing gives the float nearest to the millimetres; multiplying by 0.001 does not.
  decoded.xyzi = decoded.xyzi / make_float4(1000.0F, 1000.0F, 1000.0F, 1.0F);
  return decoded;
}
