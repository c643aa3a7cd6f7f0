// A part of a checked datagram, as the assembler hands it to kernels.

/// Kernels may read this many bytes past a datagram's samples.
enum { sample_slack = 16 };

/// Up to 128 returns, such as a block or a column. A datagram has one row or more. Only the
/// maker's decoder reads `firing_q8`, `encoding`, `returns`, `lines` and `index`.
STRUCT(Row) {
  uint samples_at;  ///< Bytes from the start of the batch.
  uint time_ns;     ///< The datagram's stamp, from the start of the frame's period.
  uint firing_q8;   ///< Between firings, in 1/256 ns.
  uchar encoding;
  uchar records;  ///< Returns in the row, empty ones included.
  uchar returns;  ///< Per firing.
  uchar lines;    ///< Lasers that fire in turn.
  uint index;     ///< The row's place in its datagram.
};
