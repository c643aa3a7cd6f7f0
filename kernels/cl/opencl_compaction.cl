// Order-keeping compaction on an OpenCL device, in two launches. host_kernels.cpp has the host's.
//
// A work-group takes a run of rows, one work-item a column. NAME_count counts what each group
// keeps. NAME_write adds up the groups before its own, ranks each row's columns with a bit mask,
// and emits them. There are few groups, so the sum is cheaper than a third launch.

#define COLUMNS 128U
#define MASK_WORDS (COLUMNS / 32U)

/// The sum of `value` over the work-group.
FUNCTION uint group_sum(uint value, __local uint* sum) {
  if (get_local_id(0) == 0) {
    *sum = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (value != 0) {
    atomic_add(sum, value);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return *sum;
}

/// How many columns are kept before this work-item's (x), and in the whole row (y).
FUNCTION uint2 rank_in_row(bool kept, __local uint* mask) {
  const uint column = get_local_id(0);
  if (column < MASK_WORDS) {
    mask[column] = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (kept) {
    atomic_or(&mask[column / 32U], 1U << (column % 32U));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  uint2 rank = (uint2)(popcount(mask[column / 32U] & ((1U << (column % 32U)) - 1U)), 0U);
  for (uint word = 0; word < MASK_WORDS; ++word) {
    const uint count = popcount(mask[word]);
    rank += (uint2)(word < column / 32U ? count : 0U, count);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return rank;
}

/// The rows [x, y) of this work-group.
FUNCTION uint2 rows_of_group(Pass pass) {
  const uint each = (pass.end_row - pass.first_row + get_num_groups(0) - 1U) / get_num_groups(0);
  const uint first = pass.first_row + (uint)get_group_id(0) * each;
  return (uint2)(first, min(first + each, pass.end_row));
}

#define COMPACTION(name, Job, Row)                                                                \
  __kernel void name##_count(Pass pass, __global const uchar* input, __global uint* counts) {     \
    __local uint sum;                                                                             \
    const uint column = get_local_id(0);                                                          \
    const uint2 rows = rows_of_group(pass);                                                       \
    uint kept = 0;                                                                                \
    for (uint index = rows.x; index < rows.y; ++index) {                                          \
      const Row row = name##_row(input, index);                                                   \
      kept += column < name##_columns(row) && name##_keeps(input, row, column);                   \
    }                                                                                             \
    kept = group_sum(kept, &sum);                                                                 \
    if (column == 0) {                                                                            \
      counts[get_group_id(0)] = kept;                                                             \
    }                                                                                             \
  }                                                                                               \
                                                                                                  \
  __kernel void name##_write(Pass pass, __global const uchar* input, __global const uint* counts, \
                             Job job, __global uchar* output) {                                   \
    __local uint sum;                                                                             \
    __local uint mask[MASK_WORDS];                                                                \
    const uint column = get_local_id(0);                                                          \
    const uint2 rows = rows_of_group(pass);                                                       \
    uint before = 0;                                                                              \
    for (uint group = column; group < get_group_id(0); group += COLUMNS) {                        \
      before += counts[group];                                                                    \
    }                                                                                             \
    uint next = pass.first_output + group_sum(before, &sum);                                      \
    for (uint index = rows.x; index < rows.y; ++index) {                                          \
      const Row row = name##_row(input, index);                                                   \
      const bool kept = column < name##_columns(row) && name##_keeps(input, row, column);         \
      const uint2 rank = rank_in_row(kept, mask);                                                 \
      if (kept) {                                                                                 \
        name##_emit(&job, input, row, column, output, next + rank.x);                             \
      }                                                                                           \
      next += rank.y;                                                                             \
    }                                                                                             \
    if (column == 0 && get_group_id(0) == get_num_groups(0) - 1) {                                \
      *ARRAY_AT(uint, output, pass.total_at) = next;                                              \
    }                                                                                             \
  }
