// The parameters of voxel.cl.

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
