// Meshing, third part: from corners to triangles that pass the cut, and their vertices' normals.

FUNCTION float4 ray_at(const MeshJob* job, Memory memory, uint index) {
  return ARRAY_AT(const float4, memory.in, job->rays_at)[index];
}

FUNCTION float4 cross3(float4 u, float4 v) {
  return make_float4(LANE(u, 1) * LANE(v, 2) - LANE(u, 2) * LANE(v, 1),
                     LANE(u, 2) * LANE(v, 0) - LANE(u, 0) * LANE(v, 2),
                     LANE(u, 0) * LANE(v, 1) - LANE(u, 1) * LANE(v, 0), 0.0F);
}

/// By a margin that rounding cannot undo: the triangle is at least 1e-6 rad high.
FUNCTION bool faces_sensor(float4 a, float4 b, float4 c) {
  const float4 terms = cross3(c - a, b - a) * a;
  const float area = LANE(terms, 0) + LANE(terms, 1) + LANE(terms, 2);
  return area > 0.0F && area * area > 1e-12F * (range_squared(b - a) + range_squared(c - a));
}

FUNCTION bool passes_cut(const MeshJob* job, float4 a, float4 b) {
  const float squared = range_squared(b - a);
  const float chord = sqrt(squared);
  const float angle = chord + chord * squared / 24.0F;
  return chord <= job->max_chord &&
         fabs(LANE(a, 3) - LANE(b, 3)) <=
             job->noise_m + job->slope * min(LANE(a, 3), LANE(b, 3)) * angle;
}

FUNCTION Triangle judged(const MeshJob* job, Memory memory, uint a, uint b, uint c) {
  const float4 ray_a = ray_at(job, memory, a);
  const float4 ray_b = ray_at(job, memory, b);
  const float4 ray_c = ray_at(job, memory, c);
  const bool is_kept = faces_sensor(ray_a, ray_b, ray_c) && passes_cut(job, ray_a, ray_b) &&
                       passes_cut(job, ray_b, ray_c) && passes_cut(job, ray_c, ray_a);
  const Triangle triangle = {{a, b, c}, is_kept ? 1U : 0U};
  return triangle;
}

FUNCTION Quad turned_quad(Quad q) {
  const Quad turned = {q.b, q.c, q.d, q.a};
  return turned;
}

/// Whether four different points are better split from b to d than from a to c.
FUNCTION bool wants_other_diagonal(const MeshJob* job, Memory memory, Quad q) {
  const float4 a = ray_at(job, memory, q.a);
  const float4 b = ray_at(job, memory, q.b);
  const float4 c = ray_at(job, memory, q.c);
  const float4 d = ray_at(job, memory, q.d);
  if (!faces_sensor(a, b, c) || !faces_sensor(a, c, d)) {
    return true;
  }
  return range_squared(b - d) < range_squared(a - c) && faces_sensor(b, c, d) &&
         faces_sensor(b, d, a);
}

FUNCTION GLOBAL Triangle* candidate_at(const MeshJob* job, Memory memory, uint index) {
  return ARRAY_AT(Triangle, memory.in, job->candidates_at) + index;
}

/// Between two sensors' bands, and in the repeated ends of a circle, corners mean nothing.
FUNCTION bool is_in_core(const MeshJob* job, Memory memory, uint cell, Quad q) {
  const uint sensor = sensor_of(job, memory, q.a);
  GLOBAL const Chart* chart = chart_of(job, memory, q.a);
  return sensor_of(job, memory, q.b) == sensor && sensor_of(job, memory, q.c) == sensor &&
         sensor_of(job, memory, q.d) == sensor &&
         (chart->wraps == 0U || cell % job->width - chart->first_column < chart->columns);
}

/// An item is a corner.
FUNCTION void mesh_candidates_item(const MeshJob* job, Memory memory, uint corner) {
  const uint cell = ARRAY_AT(const uint, memory.in, job->corners_at)[corner];
  const Quad regions = quad_at(job, memory, cell);
  Quad q = {regions.a - 1U, regions.b - 1U, regions.c - 1U, regions.d - 1U};
  GLOBAL Triangle* pair = candidate_at(job, memory, 2U * corner);
  pair[0].is_kept = 0;
  pair[1].is_kept = 0;
  if (!is_in_core(job, memory, cell, q)) {
    return;
  }
  if (q.a == q.b || q.b == q.c || q.c == q.d || q.d == q.a) {
    pair[0] =
        judged(job, memory, q.a, q.a == q.b || q.b == q.c ? q.c : q.b, q.d == q.a ? q.c : q.d);
    return;
  }
  if (wants_other_diagonal(job, memory, q)) {
    q = turned_quad(q);
  }
  pair[0] = judged(job, memory, q.a, q.b, q.c);
  pair[1] = judged(job, memory, q.a, q.c, q.d);
}

MAP(mesh_candidates, MeshJob)

/// A vertex's edges share a cache line of the table.
FUNCTION uint edges_of(uint vertex) { return vertex * 0x9E3779B1U >> 8U << 4U; }

/// A thin region breaks into islands, whose corners repeat or overlap triangles. So each directed
/// edge goes to the first candidate that has it, and the others are marked. An entry of the table
/// is 4 times a candidate plus the edge's place in it.
FUNCTION void claim_edge(const MeshJob* job, Memory memory, uint edge, uint from, uint to) {
  GLOBAL uint* table = ARRAY_AT(uint, memory.in, job->edges_at);
  for (uint probe = edges_of(from) + (to * 0x85EBCA77U >> 28U);; ++probe) {
    GLOBAL uint* entry = table + (probe & job->edges_mask);
    const uint held = atomic_cmpxchg(entry, NO_ENTRY, edge);
    if (held == NO_ENTRY) {
      return;
    }
    GLOBAL const uint* other = candidate_at(job, memory, held / 4U)->vertices;
    if (other[held % 4U] == from && other[(held % 4U + 1U) % 3U] == to) {
      // A beaten candidate must still claim its own edges, so it keeps a bit that says so.
      atomic_or(&candidate_at(job, memory, max(atomic_min(entry, edge), edge) / 4U)->is_kept, 2U);
      return;
    }
  }
}

/// An item is a candidate.
FUNCTION void mesh_edges_item(const MeshJob* job, Memory memory, uint index) {
  PREFETCH(
      ARRAY_AT(uint, memory.in, job->edges_at) +
      (edges_of(candidate_at(job, memory, min(index + 16U, 2U * job->corners - 1U))->vertices[1]) &
       job->edges_mask));
  GLOBAL Triangle* triangle = candidate_at(job, memory, index);
  if (atomic_or(&triangle->is_kept, 0U) != 0U) {  // Another item may be marking it.
    const uint a = triangle->vertices[0];
    const uint b = triangle->vertices[1];
    const uint c = triangle->vertices[2];
    claim_edge(job, memory, 4U * index, a, b);
    claim_edge(job, memory, 4U * index + 1U, b, c);
    claim_edge(job, memory, 4U * index + 2U, c, a);
  }
}

MAP(mesh_edges, MeshJob)

FUNCTION Span mesh_faces_row(const MeshJob* job, Memory memory, uint row) {
  return span_of(row, 2U * job->corners);
}

FUNCTION uint mesh_faces_columns(Span span) { return span.count; }

FUNCTION bool mesh_faces_is_usual(Span span) { return true; }

FUNCTION uint mesh_faces_judge(const MeshJob* job, Memory memory, Span span, uint column) {
  return candidate_at(job, memory, span.first + column)->is_kept == 1U ? verdict_keep
                                                                       : verdict_skip;
}

FUNCTION void mesh_faces_emit(const MeshJob* job, Memory memory, Span span, uint column,
                              uint place) {
  if (place >= job->max_triangles) {
    return;
  }
  const Triangle triangle = *candidate_at(job, memory, span.first + column);
  const float4 a = vertex_at(job, memory, triangle.vertices[0]);
  const float4 area = cross3(vertex_at(job, memory, triangle.vertices[1]) - a,
                             vertex_at(job, memory, triangle.vertices[2]) - a);
  // A vertex sums its triangles' areas in 1/256 of a cell at its range, each from 2^5 to 2^27.
  const float per_radian = chart_of(job, memory, triangle.vertices[0])->cells_per_radian;
  const float max_scale = 134217728.0F / max(sqrt(range_squared(area)), 1e-20F);
  for (uint corner = 0; corner < 3U; ++corner) {
    const uint vertex = triangle.vertices[corner];
    const float per_metre = per_radian / LANE(ray_at(job, memory, vertex), 3);
    const float scale = max(128.0F * per_metre * per_metre, max_scale / 4194304.0F);
    const int4 normal = convert_int4(area * min(scale, max_scale));
    ARRAY_AT(uint, memory.out, job->triangles_at)[3U * place + corner] = vertex;
    GLOBAL uint* sum = ARRAY_AT(uint, memory.out, job->normals_at + 12U * vertex);
    atomic_add(sum, AS(uint, LANE(normal, 0)));
    atomic_add(sum + 1, AS(uint, LANE(normal, 1)));
    atomic_add(sum + 2, AS(uint, LANE(normal, 2)));
  }
}

COMPACTION(mesh_faces, MeshJob, Span)

/// An item is a point.
FUNCTION void mesh_normals_item(const MeshJob* job, Memory memory, uint index) {
  GLOBAL uint* normal = ARRAY_AT(uint, memory.out, job->normals_at + 12U * index);
  const float4 sum =
      convert_float4(make_int4(AS(int, normal[0]), AS(int, normal[1]), AS(int, normal[2]), 0));
  const float4 unit = sum / max(sqrt(range_squared(sum)), 1.0F);
  normal[0] = as_uint(LANE(unit, 0));
  normal[1] = as_uint(LANE(unit, 1));
  normal[2] = as_uint(LANE(unit, 2));
}

MAP(mesh_normals, MeshJob)
