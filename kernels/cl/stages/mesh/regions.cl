// Meshing, second part: the atlas's discrete Voronoi diagram, and the corners where three or four
// of its regions meet. The nearest site of each row comes first, then the best of those.

/// A cost is 256 times a squared distance, plus a row's offset. So the least is also the nearest
/// site's row, with ties decided the same way in every cell.
#define COST_UNIT 256
#define FAR_AWAY 999

/// How many cells lie between this word of a row and the nearest site in the words before it
/// (`step` -1) or after it (`step` 1).
FUNCTION int gap_to_site(const MeshJob* job, GLOBAL const uint* row, int word, int step) {
  for (int gap = 0; gap <= AS(int, job->reach); gap += 32) {
    word += step;
    if (word < 0 || word >= AS(int, job->width / 32U)) {
      break;
    }
    if (row[word] != 0U) {
      return gap + AS(int, step < 0 ? clz(row[word]) : 31U - clz(row[word] & (0U - row[word])));
    }
  }
  return FAR_AWAY;
}

/// An item is 32 cells of a row.
FUNCTION void mesh_rows_item(const MeshJob* job, Memory memory, uint item) {
  const uint word = item % (job->width / 32U);
  GLOBAL const uint* row = ARRAY_AT(const uint, memory.in, job->bits_at) + (item - word);
  GLOBAL const uint* sites = ARRAY_AT(const uint, memory.in, job->sites_at + 128U * item);
  GLOBAL uint* nearest = ARRAY_AT(uint, memory.in, job->nearest_at + 128U * item);
  GLOBAL float* costs = ARRAY_AT(float, memory.in, job->costs_at + 128U * item);
  const uint bits = row[word];
  const int beyond = 32 + gap_to_site(job, row, AS(int, word), 1);
  int left = -1 - gap_to_site(job, row, AS(int, word), -1);
  for (int x = 0; x < 32; ++x) {
    const uint ahead = bits >> x;
    left = (ahead & 1U) != 0U ? x : left;
    const int right = ahead == 0U ? beyond : x + 31 - AS(int, clz(ahead & (0U - ahead)));
    const int site = x - left <= right - x ? left : right;
    const int distance = min(x - left, right - x);
    nearest[x] = sites[distance < FAR_AWAY ? site : x];
    costs[x] = AS(float, distance * distance * COST_UNIT);
  }
}

MAP(mesh_rows, MeshJob)

/// A cell with no site within reach gets 0.
FUNCTION void write_regions(const MeshJob* job, Memory memory, uint cell, float4 costs) {
  const int4 is_reached = costs < AS(float, job->reach * job->reach * COST_UNIT);
  const int4 rows = ((convert_int4(costs) & (COST_UNIT - 1)) - AS(int, max_reach)) & is_reached;
  const int4 steps = rows * AS(int, job->width) + make_int4(0, 1, 2, 3);
  GLOBAL const int* nearest = ARRAY_AT(const int, memory.in, job->nearest_at) + cell;
  *ARRAY_AT(int4, memory.in, job->sites_at + 4U * cell) =
      is_reached & make_int4(nearest[LANE(steps, 0)], nearest[LANE(steps, 1)],
                             nearest[LANE(steps, 2)], nearest[LANE(steps, 3)]);
}

/// An item is 16 cells of a row. The atlas's first and last rows are empty, and stand in for those
/// beyond them.
FUNCTION void mesh_columns_item(const MeshJob* job, Memory memory, uint item) {
  const uint stride = job->width / 4U;
  const uint y = 4U * item / stride;
  GLOBAL const float4* costs = ARRAY_AT(const float4, memory.in, job->costs_at + 64U * item);
  float4 a = costs[0] + AS(float, max_reach);
  float4 b = costs[1] + AS(float, max_reach);
  float4 c = costs[2] + AS(float, max_reach);
  float4 d = costs[3] + AS(float, max_reach);
  for (uint step = 1; step < job->reach; ++step) {
    const float rise = AS(float, AS(int, step * step * COST_UNIT));
    if (step % 2U == 1U && all(max(max(a, b), max(c, d)) < rise)) {
      break;
    }
    const uint back = min(step, y) * stride;
    const uint ahead = min(step, job->height - 1U - y) * stride;
    GLOBAL const float4* below = costs - back;
    GLOBAL const float4* above = costs + ahead;
    const float down = rise + AS(float, max_reach - AS(int, step));
    const float up = rise + AS(float, max_reach + AS(int, step));
    a = min(a, min(below[0] + down, above[0] + up));
    b = min(b, min(below[1] + down, above[1] + up));
    c = min(c, min(below[2] + down, above[2] + up));
    d = min(d, min(below[3] + down, above[3] + up));
  }
  write_regions(job, memory, 16U * item, a);
  write_regions(job, memory, 16U * item + 4U, b);
  write_regions(job, memory, 16U * item + 8U, c);
  write_regions(job, memory, 16U * item + 12U, d);
}

MAP(mesh_columns, MeshJob)

/// The regions about the corner after a cell, in the order that faces the sensor.
STRUCT(Quad) {
  uint a;
  uint b;
  uint c;
  uint d;
};

FUNCTION Quad quad_at(const MeshJob* job, Memory memory, uint cell) {
  GLOBAL const uint* regions = ARRAY_AT(const uint, memory.in, job->sites_at) + cell;
  const Quad quad = {regions[0], regions[job->width], regions[job->width + 1U], regions[1]};
  return quad;
}

FUNCTION Span mesh_corners_row(const MeshJob* job, Memory memory, uint row) {
  return span_of(row, (job->height - 1U) * job->width - 1U);
}

FUNCTION uint mesh_corners_columns(Span span) { return span.count; }

FUNCTION bool mesh_corners_is_usual(Span span) { return true; }

FUNCTION uint mesh_corners_judge(const MeshJob* job, Memory memory, Span span, uint column) {
  const Quad q = quad_at(job, memory, span.first + column);
  // A region on both ends of a diagonal parts the other two.
  const uint equal = AS(uint, q.a == q.b) + AS(uint, q.b == q.c) + AS(uint, q.c == q.d) +
                     AS(uint, q.d == q.a) + 2U * (AS(uint, q.a == q.c) + AS(uint, q.b == q.d));
  return AS(uint, equal < 2U) & AS(uint, min(min(q.a, q.b), min(q.c, q.d)) != 0U);
}

FUNCTION void mesh_corners_emit(const MeshJob* job, Memory memory, Span span, uint column,
                                uint place) {
  if (place < job->corners) {
    ARRAY_AT(uint, memory.out, job->corners_at)[place] = span.first + column;
  }
}

COMPACTION(mesh_corners, MeshJob, Span)
