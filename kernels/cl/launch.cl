// What kernels and the primitives that run them have in common.

/// A launch's two buffers, which may be one and the same. Jobs hold byte offsets into them.
STRUCT(Memory) {
  GLOBAL uchar* in;
  GLOBAL uchar* out;
};

/// The extent of one run of a compaction.
STRUCT(Pass) {
  uint first_row;
  uint end_row;
  uint first_output;  ///< The index that the first kept item gets.
  uint tally_at;      ///< In `out`.
};

/// In a table that was filled with set bits.
#define NO_ENTRY 0xFFFFFFFFU

/// The most that a row of a compaction may have.
enum { max_columns = 128 };

/// The pixels in a strip of the image kernels, on every device but the host.
enum { device_lanes = 4 };

/// What a compaction does with an item. Dropped ones are counted, and skipped ones are not.
enum Verdict { verdict_skip = 0, verdict_keep = 1, verdict_drop = 2 };

STRUCT(Tally) {
  uint end_output;  ///< The index after the last kept item.
  uint dropped;
};

/// A row of a compaction over a plain array.
STRUCT(Span) {
  uint first;
  uint count;
};

FUNCTION Span span_of(uint row, uint items) {
  Span span;
  span.first = row * max_columns;
  span.count = min(items - span.first, AS(uint, max_columns));
  return span;
}
