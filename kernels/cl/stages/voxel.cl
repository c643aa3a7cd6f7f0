// A voxel grid, by hashing, so that its cost does not depend on the grid's extent.
//
// The first point to claim a cell's table entry owns the voxel, and all its points add to the
// owner's sum. Which one that is varies on a GPU, and nothing in the result depends on it. A
// compaction then emits each voxel in the place of its earliest point. The three maps are apart so
// that each can ask for memory ahead of its use.

/// What a voxel's points add up to. Integers give the same sums in any order.
STRUCT(VoxelSum) {
  uint low[3];  ///< Of the points' places in the cell, in 2^-24 of the leaf.
  uint intensity;
  uint high_xy;  ///< The carries out of `low`, 16 bits for each axis.
  uint high_z;
  uint count;
  uint earliest;
};

/// Indices must leave 8 bits of a table entry free, and sums must fit.
enum { max_voxel_points = (1 << 24) - 256 };

STRUCT(VoxelJob) {
  Cloud from;  ///< In `in`, with the three arrays below.
  uint points;
  uint table_at;  ///< With every bit set.
  uint table_mask;
  uint sums_at;   ///< A VoxelSum a point.
  uint notes_at;  ///< A uint a point.
  float per_leaf;
  uint min_points;
  Cloud to;  ///< In `out`.
  uint counts_at;
};

#define LOOKAHEAD 24U
#define INDEX_BITS 0x00FFFFFFU
#define STEPS_PER_LEAF 16777216.0F

FUNCTION float4 point_at(const VoxelJob* job, Memory memory, uint index) {
  return ARRAY_AT(const float4, memory.in, job->from.xyzi_at)[index];
}

/// In leaves. Multiplying by the inverse is PCL's arithmetic, and decides points on a cell's face.
FUNCTION float4 scaled_point(const VoxelJob* job, Memory memory, uint index) {
  return point_at(job, memory, index) *
         make_float4(job->per_leaf, job->per_leaf, job->per_leaf, 0.0F);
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

FUNCTION GLOBAL uint* note_at(const VoxelJob* job, Memory memory, uint index) {
  return ARRAY_AT(uint, memory.in, job->notes_at) + index;
}

/// Another item may be changing it, so it serves only as a hint.
FUNCTION uint note_ahead(const VoxelJob* job, Memory memory, uint index) {
  return *note_at(job, memory, min(index + LOOKAHEAD, job->points - 1U));
}

FUNCTION GLOBAL VoxelSum* sum_at(const VoxelJob* job, Memory memory, uint owner) {
  return ARRAY_AT(VoxelSum, memory.in, job->sums_at) + owner;
}

/// Notes the hash of each point's cell.
FUNCTION void voxel_hash_item(const VoxelJob* job, Memory memory, uint index) {
  *note_at(job, memory, index) = hash_of(cell_of(scaled_point(job, memory, index)));
}

MAP(voxel_hash, VoxelJob)

/// Replaces that note by the cell's owner.
FUNCTION void voxel_claim_item(const VoxelJob* job, Memory memory, uint index) {
  GLOBAL uint* table = ARRAY_AT(uint, memory.in, job->table_at);
  PREFETCH(table + (note_ahead(job, memory, index) & job->table_mask));
  GLOBAL uint* note = note_at(job, memory, index);
  // With some of the hash in each entry, most other cells are passed over unread.
  const uint mark = *note & ~INDEX_BITS;
  for (uint probe = *note;; ++probe) {
    const uint entry = atomic_cmpxchg(table + (probe & job->table_mask), NO_ENTRY, mark | index);
    if (entry == NO_ENTRY) {
      const VoxelSum nothing = {{0, 0, 0}, 0, 0, 0, 0, NO_ENTRY};
      *sum_at(job, memory, index) = nothing;
      *note = index;
      return;
    }
    if ((entry & ~INDEX_BITS) == mark &&
        all(cell_of(scaled_point(job, memory, entry & INDEX_BITS)) ==
            cell_of(scaled_point(job, memory, index)))) {
      *note = entry & INDEX_BITS;
      return;
    }
  }
}

MAP(voxel_claim, VoxelJob)

FUNCTION void add_wide(GLOBAL uint* low, GLOBAL uint* high, uint unit, int steps) {
  if (atomic_add(low, AS(uint, steps)) > ~AS(uint, steps)) {
    atomic_add(high, unit);
  }
}

FUNCTION void voxel_add_item(const VoxelJob* job, Memory memory, uint index) {
  PREFETCH(sum_at(job, memory, note_ahead(job, memory, index)));
  GLOBAL VoxelSum* sum = sum_at(job, memory, *note_at(job, memory, index));
  const float4 scaled = scaled_point(job, memory, index);
  const int4 steps = convert_int4((scaled - cell_of(scaled)) * STEPS_PER_LEAF);
  const float intensity = LANE(point_at(job, memory, index), 3);
  add_wide(&sum->low[0], &sum->high_xy, 1U, LANE(steps, 0));
  add_wide(&sum->low[1], &sum->high_xy, 1U << 16U, LANE(steps, 1));
  add_wide(&sum->low[2], &sum->high_z, 1U, LANE(steps, 2));
  atomic_add(&sum->intensity, AS(uint, AS(int, intensity)));
  atomic_add(&sum->count, 1U);
  atomic_min(&sum->earliest, index);
}

MAP(voxel_add, VoxelJob)

FUNCTION Span voxel_row(const VoxelJob* job, Memory memory, uint row) {
  return span_of(row, job->points);
}

FUNCTION uint voxel_columns(Span span) { return span.count; }

FUNCTION bool voxel_is_usual(Span span) { return true; }

FUNCTION uint voxel_judge(const VoxelJob* job, Memory memory, Span span, uint column) {
  const uint index = span.first + column;
  // A point after its owner is not the earliest, and is spared the reading of a distant sum.
  const uint owner = *note_at(job, memory, index);
  GLOBAL const VoxelSum* sum =
      sum_at(job, memory, owner >= index ? owner : *note_at(job, memory, 0));
  return (sum->earliest == index ? 1U : 0U) & (sum->count >= job->min_points ? 1U : 0U);
}

FUNCTION float4 voxel_mean(const VoxelJob* job, float4 scaled, VoxelSum sum) {
  const float4 high = convert_float4(make_int4(
      AS(int, sum.high_xy & 0xFFFFU), AS(int, sum.high_xy >> 16U), AS(int, sum.high_z), 0));
  const float4 low = make_float4(AS(float, sum.low[0]), AS(float, sum.low[1]),
                                 AS(float, sum.low[2]), AS(float, sum.intensity));
  const float step = 1.0F / STEPS_PER_LEAF;
  const float4 mean =
      (high * 4294967296.0F + low) / AS(float, sum.count) * make_float4(step, step, step, 1.0F);
  return (cell_of(scaled) + mean) / make_float4(job->per_leaf, job->per_leaf, job->per_leaf, 1.0F);
}

FUNCTION void voxel_emit(const VoxelJob* job, Memory memory, Span span, uint column, uint place) {
  const uint index = span.first + column;
  const VoxelSum sum = *sum_at(job, memory, *note_at(job, memory, index));
  const float4 mean = voxel_mean(job, scaled_point(job, memory, index), sum);
  // A lone point stays exactly as it was. A vector's choice needs no branch.
  const int count = AS(int, sum.count);
  ARRAY_AT(float4, memory.out, job->to.xyzi_at)
  [place] = make_int4(count, count, count, count) == 1 ? point_at(job, memory, index) : mean;
  ARRAY_AT(uint, memory.out, job->to.time_at)
  [place] = ARRAY_AT(const uint, memory.in, job->from.time_at)[index];
  ARRAY_AT(uint, memory.out, job->counts_at)[place] = sum.count;
  memory.out[job->to.tag_at + place] = memory.in[job->from.tag_at + index];
  memory.out[job->to.line_at + place] = memory.in[job->from.line_at + index];
  if (job->to.sensor_at != 0U) {
    memory.out[job->to.sensor_at + place] = memory.in[job->from.sensor_at + index];
  }
}

COMPACTION(voxel, VoxelJob, Span)
