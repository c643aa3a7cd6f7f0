// Meshing, first part: each point's direction from its sensor, and its cell in the atlas.

#define NOT_MESHED 9.0F

FUNCTION float4 vertex_at(const MeshJob* job, Memory memory, uint index) {
  return ARRAY_AT(const float4, memory.out, job->cloud.xyzi_at)[index] *
         make_float4(1.0F, 1.0F, 1.0F, 0.0F);
}

FUNCTION uint sensor_of(const MeshJob* job, Memory memory, uint index) {
  return job->cloud.sensor_at == 0U ? 0U : memory.out[job->cloud.sensor_at + index];
}

/// A firing's returns share a direction, so only one can be a vertex: the farthest, since the
/// nearer ones let light through.
FUNCTION bool is_hidden(const MeshJob* job, Memory memory, uint index, float4 origin) {
  GLOBAL const uint* times = ARRAY_AT(const uint, memory.out, job->cloud.time_at);
  const float own = range_squared(vertex_at(job, memory, index) - origin);
  bool hidden = false;
  for (uint other = max(index, 2U) - 2U; other < min(index + 3U, job->points); ++other) {
    if (other != index && times[other] == times[index] &&
        sensor_of(job, memory, other) == sensor_of(job, memory, index)) {
      hidden = hidden || range_squared(vertex_at(job, memory, other) - origin) > own;
    }
  }
  return hidden;
}

/// An item is a point.
FUNCTION void mesh_aim_item(const MeshJob* job, Memory memory, uint index) {
  const uint sensor = sensor_of(job, memory, index);
  GLOBAL const Viewpoint* view = ARRAY_AT(const Viewpoint, memory.in, job->viewpoints_at) + sensor;
  const float4 offset = vertex_at(job, memory, index) - view->origin;
  const float range = sqrt(range_squared(offset));
  GLOBAL float* angles = ARRAY_AT(float, memory.in, job->angles_at + 8U * index);
  if (range == 0.0F || is_hidden(job, memory, index, view->origin)) {
    angles[0] = NOT_MESHED;
    return;
  }
  const float4 seen = rotated(view->to_sensor, offset);
  const float azimuth = azimuth_of(seen);
  const float elevation = elevation_of(seen);
  angles[0] = azimuth;
  angles[1] = elevation;
  ARRAY_AT(float4, memory.in, job->rays_at)
  [index] = offset / range + make_float4(0.0F, 0.0F, 0.0F, range);

  GLOBAL Survey* survey = ARRAY_AT(Survey, memory.in, job->surveys_at) + sensor;
  const int column = clamp(AS(int, azimuth * (180.0F / M_PI_F) + 180.0F), 0, survey_columns - 1);
  const int row = clamp(AS(int, elevation * (180.0F / M_PI_F) + 90.0F), 0, survey_rows - 1);
  atomic_or(&survey->seen[row][column / 32], 1U << (column % 32));
  if (index * 0x9E3779B1U <= 0xFFFFFFFFU / survey_sampling) {
    atomic_add(&survey->sampled, 1U);
  }
}

MAP(mesh_aim, MeshJob)

FUNCTION GLOBAL const Chart* chart_of(const MeshJob* job, Memory memory, uint index) {
  return ARRAY_AT(const Chart, memory.in, job->charts_at) + sensor_of(job, memory, index);
}

/// Of the points in a cell, the latest is its site.
FUNCTION void mark_site(const MeshJob* job, Memory memory, uint cell, uint index) {
  atomic_max(ARRAY_AT(uint, memory.in, job->sites_at) + cell, index + 1U);
  atomic_or(ARRAY_AT(uint, memory.in, job->bits_at) + cell / 32U, 1U << (cell % 32U));
}

/// An item is a point.
FUNCTION void mesh_scatter_item(const MeshJob* job, Memory memory, uint index) {
  GLOBAL const float* angles = ARRAY_AT(const float, memory.in, job->angles_at + 8U * index);
  if (angles[0] == NOT_MESHED) {
    return;
  }
  const Chart chart = *chart_of(job, memory, index);
  // Rounding may put a point of the core's first degree just before it.
  const float turn =
      angles[0] - chart.azimuth + (angles[0] < chart.azimuth - 1e-4F ? 2.0F * M_PI_F : 0.0F);
  const uint x = min(AS(uint, max(turn * chart.cells_per_radian, 0.0F)), chart.columns - 1U);
  const uint y = min(AS(uint, max((angles[1] - chart.elevation) * chart.cells_per_radian, 0.0F)),
                     chart.rows - 1U);
  const uint cell = (chart.first_row + y) * job->width + chart.first_column + x;
  mark_site(job, memory, cell, index);
  if (chart.wraps != 0U && x < chart.first_column) {
    mark_site(job, memory, cell + chart.columns, index);
  }
  if (chart.wraps != 0U && x + chart.first_column >= chart.columns) {
    mark_site(job, memory, cell - chart.columns, index);
  }
}

MAP(mesh_scatter, MeshJob)
