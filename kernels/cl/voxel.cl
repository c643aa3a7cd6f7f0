// A voxel grid, by hashing, so that its cost does not depend on the grid's extent.
//
// The first point to claim a cell's table entry owns the voxel, and the others join it. Which one
// that is varies on a GPU, and nothing in the result depends on it. A compaction then emits each
// voxel in the place of its earliest point.

#define NO_POINT 0xFFFFFFFFU
#define INDEX_BITS 0x00FFFFFFU
#define STEPS_PER_LEAF 16777216.0F

/// In leaves. Multiplying by the inverse is PCL's arithmetic, and decides points on a cell's face.
FUNCTION float4 scaled_point(const VoxelJob* job, Memory memory, uint index) {
  const float4 point = ARRAY_AT(const float4, memory.in, job->from.xyzi_at)[index];
  return point * make_float4(job->per_leaf, job->per_leaf, job->per_leaf, 0.0F);
}

/// Floats, which cannot overflow. Adding 0 turns -0 into 0, so that equal cells have equal bits.
FUNCTION float4 cell_of(float4 scaled) { return floor(scaled) + 0.0F; }

FUNCTION uint hash_of(float4 cell) {
  uint hash = as_uint(LANE(cell, 0)) * 0x9E3779B1U;
  hash = ((hash >> 15U) ^ hash ^ as_uint(LANE(cell, 1))) * 0x85EBCA77U;
  hash = ((hash >> 15U) ^ hash ^ as_uint(LANE(cell, 2))) * 0xC2B2AE3DU;
  hash = ((hash >> 16U) ^ hash) * 0x27D4EB2FU;
  return hash ^ (hash >> 15U);
}

/// The index of the point that owns the cell: this one, if no other does yet.
FUNCTION uint claim_cell(const VoxelJob* job, Memory memory, float4 cell, uint index) {
  GLOBAL uint* table = ARRAY_AT(uint, memory.in, job->table_at);
  const uint hash = hash_of(cell);
  // With some of the hash in each entry, most other cells are passed over unread.
  const uint mark = hash & ~INDEX_BITS;
  for (uint probe = hash;; ++probe) {
    const uint entry = atomic_cmpxchg(table + (probe & job->table_mask), NO_POINT, mark | index);
    if (entry == NO_POINT) {
      return index;
    }
    if ((entry & ~INDEX_BITS) == mark &&
        all(cell_of(scaled_point(job, memory, entry & INDEX_BITS)) == cell)) {
      return entry & INDEX_BITS;
    }
  }
}

FUNCTION int4 steps_into_cell(float4 scaled) {
  return convert_int4(min((scaled - cell_of(scaled)) * STEPS_PER_LEAF + 0.5F,
                          make_float4(1.0F, 1.0F, 1.0F, 1.0F) * (STEPS_PER_LEAF - 1.0F)));
}

FUNCTION float intensity_at(const VoxelJob* job, Memory memory, uint index) {
  return LANE(ARRAY_AT(const float4, memory.in, job->from.xyzi_at)[index], 3);
}

FUNCTION void add_wide(GLOBAL uint* low, GLOBAL uint* high, uint unit, int steps) {
  if (atomic_add(low, AS(uint, steps)) > ~AS(uint, steps)) {
    atomic_add(high, unit);
  }
}

FUNCTION GLOBAL VoxelSum* sum_at(const VoxelJob* job, Memory memory, uint owner) {
  return ARRAY_AT(VoxelSum, memory.in, job->sums_at) + owner;
}

/// An item is a point. It notes its owner only if it can still be its voxel's earliest.
FUNCTION void voxel_join_item(const VoxelJob* job, Memory memory, uint index) {
  const float4 scaled = scaled_point(job, memory, index);
  const uint owner = claim_cell(job, memory, cell_of(scaled), index);
  ARRAY_AT(uint, memory.in, job->owners_at)[index] = index <= owner ? owner : NO_POINT;
  if (owner != index) {
    GLOBAL VoxelSum* sum = sum_at(job, memory, owner);
    const int4 steps = steps_into_cell(scaled);
    add_wide(&sum->low[0], &sum->high_xy, 1U, LANE(steps, 0));
    add_wide(&sum->low[1], &sum->high_xy, 1U << 16U, LANE(steps, 1));
    add_wide(&sum->low[2], &sum->high_z, 1U, LANE(steps, 2));
    atomic_add(&sum->intensity, AS(uint, intensity_at(job, memory, index)));
    atomic_add(&sum->joined, 1U);
    if (index < owner) {
      atomic_max(&sum->lead, owner - index);
    }
  }
}

MAP(voxel_join, VoxelJob)

FUNCTION Span voxel_row(const VoxelJob* job, Memory memory, uint row) {
  return span_of(row, job->points);
}

FUNCTION uint voxel_columns(Span span) { return span.count; }

FUNCTION bool voxel_is_usual(Span span) { return true; }

FUNCTION uint voxel_judge(const VoxelJob* job, Memory memory, Span span, uint column) {
  const uint index = span.first + column;
  const uint owner = ARRAY_AT(const uint, memory.in, job->owners_at)[index];
  // Without a branch, a point that has no owner noted reads some sum to no effect.
  GLOBAL const VoxelSum* sum = sum_at(job, memory, owner == NO_POINT ? span.first : owner);
  const uint is_earliest = owner - sum->lead == index && owner != NO_POINT ? 1U : 0U;
  return is_earliest & (sum->joined + 1U >= job->min_points ? 1U : 0U);
}

FUNCTION float wide_sum(uint low, uint high, int steps) {
  const uint sum = low + AS(uint, steps);
  return AS(float, high + (sum < low ? 1U : 0U)) * 4294967296.0F + AS(float, sum);
}

FUNCTION float4 voxel_mean(const VoxelJob* job, Memory memory, uint owner, VoxelSum sum) {
  const float4 scaled = scaled_point(job, memory, owner);
  const int4 steps = steps_into_cell(scaled);
  const float4 total =
      make_float4(wide_sum(sum.low[0], sum.high_xy & 0xFFFFU, LANE(steps, 0)),
                  wide_sum(sum.low[1], sum.high_xy >> 16U, LANE(steps, 1)),
                  wide_sum(sum.low[2], sum.high_z, LANE(steps, 2)),
                  AS(float, sum.intensity + AS(uint, intensity_at(job, memory, owner))));
  const float step = 1.0F / STEPS_PER_LEAF;
  const float4 mean = total / AS(float, sum.joined + 1U) * make_float4(step, step, step, 1.0F);
  return (cell_of(scaled) + mean) / make_float4(job->per_leaf, job->per_leaf, job->per_leaf, 1.0F);
}

FUNCTION void voxel_emit(const VoxelJob* job, Memory memory, Span span, uint column, uint place) {
  const uint index = span.first + column;
  const uint owner = ARRAY_AT(const uint, memory.in, job->owners_at)[index];
  const VoxelSum sum = *sum_at(job, memory, owner);
  ARRAY_AT(float4, memory.out, job->to.xyzi_at)
  [place] = sum.joined == 0U ? ARRAY_AT(const float4, memory.in, job->from.xyzi_at)[index]
                             : voxel_mean(job, memory, owner, sum);
  ARRAY_AT(uint, memory.out, job->to.time_at)
  [place] = ARRAY_AT(const uint, memory.in, job->from.time_at)[index];
  ARRAY_AT(uint, memory.out, job->counts_at)[place] = sum.joined + 1U;
  memory.out[job->to.tag_at + place] = memory.in[job->from.tag_at + index];
  memory.out[job->to.line_at + place] = memory.in[job->from.line_at + index];
  if (job->to.sensor_at != 0U) {
    memory.out[job->to.sensor_at + place] = memory.in[job->from.sensor_at + index];
  }
}

COMPACTION(voxel, VoxelJob, Span)
