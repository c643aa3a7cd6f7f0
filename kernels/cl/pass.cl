// The extent of one run of a compaction.

STRUCT(Pass) {
  uint first_row;
  uint end_row;
  uint first_output;  ///< The index that the first kept item gets.
  uint total_at;      ///< Where in the output, in bytes, the index after the last kept item goes.
};
