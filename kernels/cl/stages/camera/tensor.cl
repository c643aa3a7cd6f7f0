// An I420 image as six planes of half its size. An item is a place in them.

/// Bilinear, at that pixel of the plane as if it had been scaled to `columns` × `rows`.
FUNCTION uchar sample_scaled(GLOBAL const uchar* plane, uint width, uint height, uint columns,
                             uint rows, uint column, uint row) {
  // In units of 1 / (2 · columns) pixels, so that the place is exact.
  const uint x = max((2U * column + 1U) * width, columns) - columns;
  const uint y = max((2U * row + 1U) * height, rows) - rows;
  const uint left = x / (2U * columns);
  const uint top = y / (2U * rows);
  const float across = AS(float, x - left * 2U * columns) / AS(float, 2U * columns);
  const float down = AS(float, y - top * 2U * rows) / AS(float, 2U * rows);
  const uint right = min(left + 1U, width - 1U);
  GLOBAL const uchar* upper = plane + AS(uint, top * width);
  GLOBAL const uchar* lower = top + 1U < height ? upper + width : upper;
  const float above = AS(float, upper[left]) + across * AS(float, upper[right] - upper[left]);
  const float below = AS(float, lower[left]) + across * AS(float, lower[right] - lower[left]);
  return to_byte(above + down * (below - above));
}

FUNCTION void pack_item(const TensorJob* job, Memory memory, uint index) {
  const uint column = index % job->columns;
  const uint row = index / job->columns;
  const uint plane = job->columns * job->rows;
  const uint chroma_width = (job->width + 1U) / 2U;
  GLOBAL const uchar* y = memory.in + job->image.y_at;
  for (uint part = 0; part < 4U; ++part) {
    const uint y_column = 2U * column + part / 2U;
    const uint y_row = 2U * row + part % 2U;
    memory.out[job->planes_at + part * plane + index] =
        job->is_scaled != 0U ? sample_scaled(y, job->width, job->height, 2U * job->columns,
                                             2U * job->rows, y_column, y_row)
                             : y[y_row * job->width + y_column];
  }
  for (uint part = 4; part < 6U; ++part) {
    GLOBAL const uchar* chroma = memory.in + (part == 4U ? job->image.u_at : job->image.v_at);
    memory.out[job->planes_at + part * plane + index] =
        job->is_scaled != 0U ? sample_scaled(chroma, chroma_width, (job->height + 1U) / 2U,
                                             job->columns, job->rows, column, row)
                             : chroma[row * chroma_width + column];
  }
}

MAP(pack, TensorJob)
