// A camera's products: their parameters, and then their kernels in the order in which they run.

/// The grid that finds hidden points has this many empty cells around it, and looks that far.
enum { cell_margin = 8 };

/// Rows of a plane in the workspace start with this many zeros, and end with as many.
enum { max_guided_radius = 16 };

/// An I420 image in the workspace.
STRUCT(Yuv) {
  uint y_at;  ///< 0 if there is none.
  uint u_at;
  uint v_at;
  uint is_full_range;
};

/// Rows of sums, whose numbers wrap.
STRUCT(SumRows) {
  uint at;
  uint mask;
};

STRUCT(CameraJob) {
  Rotation to_optical;
  float4 origin;
  float fx;
  float fy;
  float cx;
  float cy;
  float numerator[4];  ///< These three are Lens::Terms.
  float denominator[3];
  float tangential[2];
  uint is_fisheye;
  float max_r2;  ///< Of Lens::max_ray. Beyond it the distortion may fold back into the view.
  uint width;
  uint height;
  uint strips;  ///< In a row, each of the device's lanes.
  uint stride;  ///< Their pixels.
  Yuv image;

  uint cell_pixels;
  uint cell_columns;
  uint radius;
  float eps;
  float max_spread;  ///< Of the depths behind a pixel of one surface, as a share of their mean.
  uint has_median;

  // In the workspace.
  uint nearest_at;  ///< `stride` floats a row; every bit is set where there is no point.
  uint cells_at;
  uint landings_at;
  SumRows columns;  ///< Of the moments, and then of the models.
  SumRows models;
  uint trusted_at;  ///< Like `nearest_at`.
  uint rays_at;     ///< X/Z and Y/Z of each pixel; 0 without distortion.

  uint first_row;

  // In the frame.
  uint xyzi_at;
  uint visibility_at;
  uint colour_at;  ///< 0 if the stream has no colours.
  uint depth_at;
  uint dense_at;
  uint confidence_at;
  uint organised_at;
};

/// Where a point falls in the image.
STRUCT(Landing) {
  uint column;  ///< NO_ENTRY outside it.
  uint row;
  float depth;
};

STRUCT(TensorJob) {
  Yuv image;
  uint width;
  uint height;
  uint columns;  ///< Of each of the six planes.
  uint rows;
  uint is_scaled;
  uint planes_at;  ///< In the frame.
};

// clang-format off
#include "kernels/cl/stages/camera/projection.cl"
#include "kernels/cl/stages/camera/guided.cl"
#include "kernels/cl/stages/camera/organised.cl"
#include "kernels/cl/stages/camera/tensor.cl"
// clang-format on
