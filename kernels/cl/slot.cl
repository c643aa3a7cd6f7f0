// A checked datagram, as the assembler hands it to kernels.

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

/// Kernels may read this many bytes past a datagram's samples.
enum { sample_slack = 16 };

STRUCT(Slot) {
  uint samples_at;  ///< Bytes from the start of the batch.
  uint time_ns;     ///< Of the first firing, from the start of the frame's period.
  uint firing_q8;   ///< Between firings, in 1/256 ns.
  uchar encoding;
  uchar records;  ///< Returns in the datagram, empty ones included; at most 128.
  uchar returns;  ///< Per firing.
  uchar lines;    ///< Lasers that fire in turn.
  uint counter;   ///< Gen2 numbers its datagrams. No kernel reads it.
};
