/* Prints the nearest point of each of ten frames. Usage: nearest-c [INSTANCE] */
#include <lidard/client.h>
#include <math.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const lidard_options options = {.instance = argc > 1 ? argv[1] : NULL};
  lidard_reader* reader = lidard_open(&options);
  lidard_frame frame = {0};
  lidard_status status = reader ? LIDARD_OK : LIDARD_ERROR;

  for (int count = 0; count < 10 && status == LIDARD_OK; ++count) {
    status = lidard_read(reader, LIDARD_NEXT, 10000, &frame);
    if (status == LIDARD_OK) {
      const lidard_point* points = lidard_section_data(&frame, "xyzi");
      float nearest = INFINITY;
      for (uint32_t i = 0; i < frame.header->points; ++i) {
        nearest = fminf(nearest, hypotf(hypotf(points[i].x, points[i].y), points[i].z));
      }
      printf("%u points, the nearest at %.2f m\n", frame.header->points, (double)nearest);
    }
  }
  if (status != LIDARD_OK) {
    fprintf(stderr, "%s\n", status == LIDARD_ERROR ? lidard_last_error() : "no frame came");
  }
  lidard_frame_release(&frame);
  lidard_close(reader);
  return status == LIDARD_OK ? 0 : 1;
}
