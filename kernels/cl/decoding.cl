// The kernels that turn a batch of datagrams, in `in`, into points. The build adds a copy of this
// file for each decoders/NAME.cl, with NAME in the place of the word in capitals. That file
// defines:
//
//   bool NAME_is_real(batch, row, record)    false for an empty return
//   Return NAME_decode(batch, row, record)
//   bool NAME_is_usual(row)                  the host compiles a second loop for such rows, with
//                                            their branches decided

FUNCTION Row DECODER_collate_row(const CollateJob* job, Memory memory, uint index) {
  return row_at(memory, index);
}

FUNCTION uint DECODER_collate_columns(Row row) { return row.records; }

FUNCTION bool DECODER_collate_is_usual(Row row) { return DECODER_is_usual(row); }

FUNCTION uint DECODER_collate_judge(const CollateJob* job, Memory memory, Row row, uint record) {
  return DECODER_is_real(memory.in, row, record) ? verdict_keep : verdict_skip;
}

FUNCTION void DECODER_collate_emit(const CollateJob* job, Memory memory, Row row, uint record,
                                   uint index) {
  store_return(job, memory, row, DECODER_decode(memory.in, row, record), index);
}

COMPACTION(DECODER_collate, CollateJob, Row)

// The same, with a stream's filters in the compaction.

FUNCTION Row DECODER_filter_row(const FilterJob* job, Memory memory, uint index) {
  return row_at(memory, index);
}

FUNCTION uint DECODER_filter_columns(Row row) { return row.records; }

FUNCTION bool DECODER_filter_is_usual(Row row) { return DECODER_is_usual(row); }

FUNCTION uint DECODER_filter_judge(const FilterJob* job, Memory memory, Row row, uint record) {
  if (!DECODER_is_real(memory.in, row, record)) {
    return verdict_skip;
  }
  return passes_filters(job, DECODER_decode(memory.in, row, record)) ? verdict_keep : verdict_drop;
}

FUNCTION void DECODER_filter_emit(const FilterJob* job, Memory memory, Row row, uint record,
                                  uint index) {
  DECODER_collate_emit(&job->collate, memory, row, record, index);
}

COMPACTION(DECODER_filter, FilterJob, Row)

/// An item is a row.
FUNCTION void DECODER_reflectivity_item(const ReflectivityJob* job, Memory memory, uint index) {
  const Row row = row_at(memory, index);
  ReflectivitySum total = {0, 0};
  for (uint record = 0; record < row.records; ++record) {
    const uint is_real = DECODER_is_real(memory.in, row, record) ? 1U : 0U;
    const Return decoded = DECODER_decode(memory.in, row, record);
    total.sum += is_real * AS(uint, LANE(decoded.xyzi, 3));
    total.count += is_real;
  }
  ARRAY_AT(ReflectivitySum, memory.out, job->sums_at)[index] = total;
}

MAP(DECODER_reflectivity, ReflectivityJob)
