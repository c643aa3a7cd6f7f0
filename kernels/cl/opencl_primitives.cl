// The map and the order-keeping compaction on an OpenCL device. host_kernels.cpp has the host's.
//
// A compaction is two launches. A work-group takes a run of rows, one work-item a column.
// NAME_count counts what each group keeps. NAME_write adds up the groups before its own, ranks each
// row's columns with a bit mask, and emits them. There are few groups, so the sum is cheaper than a
// third launch.

#define COLUMNS ((uint)max_columns)
#define MASK_WORDS (COLUMNS / 32U)

/// The sum of `value` over the work-group.
FUNCTION uint2 group_sum(uint2 value, __local uint* sums) {
  if (get_local_id(0) < 2) {
    sums[get_local_id(0)] = 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (value.x != 0) {
    atomic_add(&sums[0], value.x);
  }
  if (value.y != 0) {
    atomic_add(&sums[1], value.y);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return (uint2)(sums[0], sums[1]);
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

#define MAP(name, Job)                                                                     \
  __kernel void name##_map(Job job, __global uchar* in, __global uchar* out, uint items) { \
    const Memory memory = {in, out};                                                       \
    if (get_global_id(0) < items) {                                                        \
      name##_item(&job, memory, get_global_id(0));                                         \
    }                                                                                      \
  }

#define VERDICT(name) \
  (column < name##_columns(row) ? name##_judge(&job, memory, row, column) : verdict_skip)

#define COMPACTION(name, Job, Type)                                                       \
  __kernel void name##_count(Job job, __global uchar* in, __global uchar* out, Pass pass, \
                             __global uint2* counts) {                                    \
    __local uint sums[2];                                                                 \
    const Memory memory = {in, out};                                                      \
    const uint column = get_local_id(0);                                                  \
    const uint2 rows = rows_of_group(pass);                                               \
    uint2 count = 0;                                                                      \
    for (uint index = rows.x; index < rows.y; ++index) {                                  \
      const Type row = name##_row(&job, memory, index);                                   \
      const uint verdict = VERDICT(name);                                                 \
      count += (uint2)(verdict == verdict_keep, verdict == verdict_drop);                 \
    }                                                                                     \
    count = group_sum(count, sums);                                                       \
    if (column == 0) {                                                                    \
      counts[get_group_id(0)] = count;                                                    \
    }                                                                                     \
  }                                                                                       \
                                                                                          \
  __kernel void name##_write(Job job, __global uchar* in, __global uchar* out, Pass pass, \
                             __global const uint2* counts) {                              \
    __local uint sums[2];                                                                 \
    __local uint mask[MASK_WORDS];                                                        \
    const Memory memory = {in, out};                                                      \
    const uint column = get_local_id(0);                                                  \
    const uint2 rows = rows_of_group(pass);                                               \
    uint2 before = 0;                                                                     \
    for (uint group = column; group < get_group_id(0); group += COLUMNS) {                \
      before += counts[group];                                                            \
    }                                                                                     \
    before = group_sum(before, sums);                                                     \
    uint next = pass.first_output + before.x;                                             \
    for (uint index = rows.x; index < rows.y; ++index) {                                  \
      const Type row = name##_row(&job, memory, index);                                   \
      const bool kept = VERDICT(name) == verdict_keep;                                    \
      const uint2 rank = rank_in_row(kept, mask);                                         \
      if (kept) {                                                                         \
        name##_emit(&job, memory, row, column, next + rank.x);                            \
      }                                                                                   \
      next += rank.y;                                                                     \
    }                                                                                     \
    if (column == 0 && get_group_id(0) == get_num_groups(0) - 1) {                        \
      const Tally tally = {next, before.y + counts[get_group_id(0)].y};                   \
      *ARRAY_AT(Tally, out, pass.tally_at) = tally;                                       \
    }                                                                                     \
  }
