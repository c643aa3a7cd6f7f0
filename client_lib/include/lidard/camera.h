/* Publishes a camera's images for lidard. A camera belongs to one thread at a time. */
#ifndef LIDARD_CAMERA_H
#define LIDARD_CAMERA_H

#include <lidard/client.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lidard_camera_options {
  const char* name;     /* of a [[camera]] in the daemon's config */
  const char* instance; /* NULL for the default one */
  uint32_t width, height;
  double rate_hz; /* about; it sizes the ring */
} lidard_camera_options;

typedef enum lidard_image_format {
  LIDARD_I420 = 1, /* the planes Y, U and V */
  LIDARD_NV12 = 2  /* the plane Y, and one of U and V in turn */
} lidard_image_format;

typedef struct lidard_image {
  uint32_t format; /* a lidard_image_format */
  uint32_t width, height;
  const uint8_t* planes[3];
  size_t strides[3];   /* bytes from row to row; 0 if the rows have no padding */
  int64_t host_ns;     /* the middle of the exposure on CLOCK_REALTIME; 0 for now */
  uint32_t full_range; /* 1 if values run from 0 to 255, as in JPEG, and not from 16 to 235 */
} lidard_image;

typedef struct lidard_camera lidard_camera;

/* The daemon may start later. NULL on error, as when another process has that camera. */
LIDARD_API lidard_camera* lidard_camera_open(const lidard_camera_options* options);
LIDARD_API void lidard_camera_close(lidard_camera* camera);

/* Copies the image, and never waits. Gives LIDARD_OK or LIDARD_ERROR. */
LIDARD_API LIDARD_MUST_CHECK lidard_status lidard_camera_publish(lidard_camera* camera,
                                                                 const lidard_image* image);

#ifdef __cplusplus
}
#endif

#endif
