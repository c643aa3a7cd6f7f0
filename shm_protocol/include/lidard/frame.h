/* The layout of a frame: a header, a table of sections, then the sections' data. */
#ifndef LIDARD_FRAME_H
#define LIDARD_FRAME_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef enum lidard_stream_kind {
  LIDARD_STREAM_POINTS = 1,
  LIDARD_STREAM_IMU = 2,
  LIDARD_STREAM_HEALTH = 3,
  LIDARD_STREAM_IMAGES = 4
} lidard_stream_kind;

/* What the sensor's clock follows. */
typedef enum lidard_time_source {
  LIDARD_TIME_UNSYNCED = 0, /* counts from power-on */
  LIDARD_TIME_PTP = 1,      /* the master's timescale */
  LIDARD_TIME_GPS = 2,      /* UTC */
  LIDARD_TIME_PPS = 3,      /* counts pulses from the first one seen */
  LIDARD_TIME_HOST = 4,     /* a merged stream: every sensor's time is turned into the host's UTC */
  LIDARD_TIME_NTP = 5       /* the server's time */
} lidard_time_source;

/* How far start_host_ns can be trusted. */
typedef enum lidard_time_sync {
  LIDARD_SYNC_NONE = 0,     /* the sensor claims no sync; estimated from arrival times */
  LIDARD_SYNC_LOCKED = 1,   /* its clock is in step with the host's; exact */
  LIDARD_SYNC_DISAGREES = 2 /* it claims sync but is out of step; estimated from arrival times */
} lidard_time_sync;

enum lidard_frame_flag {
  LIDARD_FRAME_NEW_EPOCH = 1,  /* sensor time does not continue from the previous frame */
  LIDARD_FRAME_PARTIAL = 2,    /* data began or ended inside this frame's window */
  LIDARD_FRAME_OPENCL = 4,     /* computed on an OpenCL device */
  LIDARD_FRAME_DESKEWED = 8,   /* points are as the vehicle was turned at deskew_offset_ns */
  LIDARD_FRAME_HAS_IMAGE = 16, /* a camera's image, from image_offset_ns, was used */
  LIDARD_FRAME_FULL_RANGE = 32 /* that image's YUV runs from 0 to 255, not from 16 to 235 */
};

typedef struct lidard_frame_header {
  uint64_t sequence;        /* counts a generation's frames from 0 */
  uint64_t generation;      /* changes when the daemon restarts */
  int64_t start_sensor_ns;  /* the first datagram's stamp */
  int64_t start_host_ns;    /* that instant on the host's CLOCK_REALTIME */
  int64_t received_host_ns; /* when the kernel received the newest datagram, on the same clock */
  uint32_t points;
  uint32_t datagrams;
  uint32_t lost_datagrams; /* missing since the previous frame ended */
  uint32_t dropped_frames; /* since the previous frame, as too slow or failed to make */
  uint32_t epoch;          /* sensor times compare only within one epoch */
  uint32_t flags;          /* of lidard_frame_flag */
  uint32_t time_source;    /* a lidard_time_source */
  uint32_t sensor_status;  /* the newest datagram's status word */
  uint32_t section_count;
  uint32_t time_sync;        /* a lidard_time_sync */
  uint64_t missing_sensors;  /* bit k: sensor k of a merged stream gave nothing in this period */
  uint32_t filtered_points;  /* real returns of these datagrams that the stream's filters dropped */
  uint32_t deskew_offset_ns; /* from start_sensor_ns */
  int64_t image_offset_ns;   /* from start_host_ns */
  uint64_t total_datagrams;  /* of this generation so far: each once, those of dropped frames too */
  uint32_t reserved[36];     /* zero */
} lidard_frame_header;

typedef enum lidard_type { LIDARD_UINT8 = 1, LIDARD_UINT32 = 2, LIDARD_FLOAT32 = 3 } lidard_type;

enum { LIDARD_MAX_SECTIONS = 64, LIDARD_MAX_RANK = 4, LIDARD_SECTION_ALIGNMENT = 64 };

/* A row-major array. Skip the sections whose name or type you do not know. */
typedef struct lidard_section {
  char name[24]; /* NUL-terminated */
  uint32_t type; /* a lidard_type */
  uint32_t rank;
  uint32_t shape[LIDARD_MAX_RANK];
  uint64_t offset; /* from lidard_frame.data */
  uint64_t bytes;
} lidard_section;

/* A row of the section "xyzi". Metres; x forward, y left, z up; intensity from 0 to 255. */
typedef struct lidard_point {
  float x, y, z, intensity;
} lidard_point;

/* The values of the section "visibility": how the stream's camera sees a point. */
enum lidard_visibility { LIDARD_OUT_OF_VIEW = 0, LIDARD_HIDDEN = 1, LIDARD_VISIBLE = 2 };

/* A frame as a reader holds it. Start from all zeros. */
typedef struct lidard_frame {
  const lidard_frame_header* header;
  const lidard_section* sections;
  const unsigned char* data;
  uint64_t missed;    /* frames that this reader skipped just before this one */
  uint32_t restarted; /* 1 if this reader's previous frame was of another generation */
  void* storage;      /* the library's */
  size_t storage_bytes;
} lidard_frame;

/* NULL if the frame has no such section. */
static inline const lidard_section* lidard_find_section(const lidard_frame* frame,
                                                        const char* name) {
  for (uint32_t i = 0; frame->header && i < frame->header->section_count; ++i) {
    if (strcmp(frame->sections[i].name, name) == 0) {
      return &frame->sections[i];
    }
  }
  return NULL;
}

/* The section's first element, or NULL if the frame has no such section. */
static inline const void* lidard_section_data(const lidard_frame* frame, const char* name) {
  const lidard_section* section = lidard_find_section(frame, name);
  return section ? frame->data + section->offset : NULL;
}

#endif
