/* Reads lidard's frames from shared memory. A reader belongs to one thread at a time. */
#ifndef LIDARD_CLIENT_H
#define LIDARD_CLIENT_H

#include <lidard/frame.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LIDARD_API __attribute__((visibility("default")))
#define LIDARD_MUST_CHECK __attribute__((warn_unused_result))

typedef enum lidard_status {
  LIDARD_OK = 0,
  LIDARD_TIMEOUT = 1,     /* the stream is there, and silent */
  LIDARD_NO_DAEMON = 2,   /* no running daemon has the stream; read again to go on waiting */
  LIDARD_TORN = 3,        /* lidard_view only: discard what the callback computed */
  LIDARD_INTERRUPTED = 4, /* a signal handler ran */
  LIDARD_ERROR = 5        /* see lidard_last_error */
} lidard_status;

typedef enum lidard_which {
  LIDARD_NEXT = 0,  /* the oldest unread frame that the ring still holds */
  LIDARD_LATEST = 1 /* the newest unread frame */
} lidard_which;

enum { LIDARD_FOREVER = -1 };

/* All zeros means the first point stream of the default instance. */
typedef struct lidard_options {
  const char* stream;
  const char* instance;
  uint32_t trusted_uid; /* an owner to trust besides root, the user lidard and the caller */
} lidard_options;

typedef struct lidard_reader lidard_reader;

/* Does not wait: the daemon may start later. NULL on error. `options` may be NULL. */
LIDARD_API lidard_reader* lidard_open(const lidard_options* options);
LIDARD_API void lidard_close(lidard_reader* reader);

/* Empty until a reader that was opened without a stream has found one. */
LIDARD_API const char* lidard_stream_name(const lidard_reader* reader);

/* Copies a frame, never a torn one, into `frame`, whose memory is reused. The copy is valid until
   `frame` is read into again or released. Unless the status is LIDARD_OK, frame->header is NULL. */
LIDARD_API LIDARD_MUST_CHECK lidard_status lidard_read(lidard_reader* reader, lidard_which which,
                                                       int timeout_ms, lidard_frame* frame);
LIDARD_API void lidard_frame_release(lidard_frame* frame);

/* Calls `visit` at most once, with a frame whose data is still in the ring. The daemon does not
   wait for it: use what `visit` computed only if the status is LIDARD_OK. */
LIDARD_API LIDARD_MUST_CHECK lidard_status
lidard_view(lidard_reader* reader, lidard_which which, int timeout_ms,
            void (*visit)(const lidard_frame* frame, void* context), void* context);

/* A descriptor for poll, epoll or Asio, readable while there may be a frame: then read with a
   timeout of 0, which may yet give none. The reader owns it; do not read or close it. The first
   call starts a thread. -1 on error. */
LIDARD_API int lidard_fd(lidard_reader* reader);

typedef struct lidard_stream_info {
  char name[64];
  uint32_t kind; /* a lidard_stream_kind */
  uint32_t slots;
  uint64_t period_ns;
  uint64_t frames; /* published so far */
  uint64_t ring_bytes;
} lidard_stream_info;

/* Describes up to `capacity` live streams of options->instance. Returns how many there are, or -1
   on error. */
LIDARD_API int lidard_list(const lidard_options* options, lidard_stream_info* streams,
                           size_t capacity);

/* Copies the daemon's health into `frame`: the section "json" is a document in UTF-8, with no NUL
   at its end, and start_host_ns says when it was written. Does not wait. Gives LIDARD_OK,
   LIDARD_NO_DAEMON or LIDARD_ERROR. */
LIDARD_API LIDARD_MUST_CHECK lidard_status lidard_read_health(const lidard_options* options,
                                                              lidard_frame* frame);

/* Why this thread's last failed call failed. */
LIDARD_API const char* lidard_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
