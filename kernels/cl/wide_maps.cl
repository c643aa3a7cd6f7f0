// The kernels whose items are strips of pixels.

WIDE_MAP(guided_moments, CameraJob)
WIDE_MAP(guided_models, CameraJob)
WIDE_MAP(guided_blend, CameraJob)
WIDE_MAP(guided_fill, CameraJob)
WIDE_MAP(back_project, CameraJob)
