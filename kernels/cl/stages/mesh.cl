// Meshing: its parameters, and then its three parts in the order in which they run.

/// A map of the directions in which a sensor has points, in cells of one degree.
enum { survey_columns = 360, survey_rows = 180, survey_row_words = 12 };

STRUCT(Survey) {
  uint seen[survey_rows][survey_row_words];
  uint sampled;  ///< About one in `survey_sampling` of its points.
};

enum { survey_sampling = 16 };

STRUCT(Viewpoint) {
  Rotation to_sensor;
  float4 origin;
};

/// One sensor's band of rows in the atlas: a grid over azimuth and elevation.
STRUCT(Chart) {
  float azimuth;  ///< Where its core begins. Radians.
  float elevation;
  float cells_per_radian;
  uint first_column;  ///< Of the core.
  uint columns;
  uint first_row;
  uint rows;
  uint wraps;  ///< The core is a full circle, and each end is repeated beyond the other.
};

/// How far, in cells, a point's region may reach. A distance and an offset must fit one float.
enum { max_reach = 127 };

STRUCT(Triangle) {
  uint vertices[3];
  uint is_kept;
};

/// The cloud, the triangles and the normals are in `out`, and all else is in `in`.
STRUCT(MeshJob) {
  Cloud cloud;
  uint points;
  uint viewpoints_at;  ///< These three have one a sensor.
  uint surveys_at;
  uint charts_at;
  uint rays_at;    ///< A float4 a point: its direction in the vehicle's frame, and its range.
  uint angles_at;  ///< Two floats a point.

  uint width;  ///< Of the atlas; a multiple of 32.
  uint height;
  uint reach;
  uint bits_at;     ///< A bit a cell, zeroed.
  uint sites_at;    ///< A uint a cell, zeroed: 1 + the index of a point. Then the cell's region.
  uint nearest_at;  ///< A uint a cell: the nearest site of its row.
  uint costs_at;    ///< A float a cell: the cost of that site.

  uint corners_at;
  uint corners;        ///< First how many there is room for, then how many there are.
  uint candidates_at;  ///< Two Triangles a corner.
  uint edges_at;       ///< A hash table, with every bit set.
  uint edges_mask;
  float max_chord;
  float noise_m;
  float slope;

  uint triangles_at;
  uint max_triangles;
  uint normals_at;  ///< Zeroed. It holds integer sums until the last step.
};

// clang-format off
#include "kernels/cl/stages/mesh/sites.cl"
#include "kernels/cl/stages/mesh/regions.cl"
#include "kernels/cl/stages/mesh/triangles.cl"
// clang-format on
