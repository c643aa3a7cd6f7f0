// Prints the nearest point of each of ten frames, without copying them.
// Usage: nearest-cpp [INSTANCE]
#include <cmath>
#include <iostream>
#include <lidard/client.hpp>

int main(int argc, char** argv) try {
  lidard::Reader reader("", argc > 1 ? argv[1] : "");
  for (int count = 0; count < 10; ++count) {
    float nearest = INFINITY;
    const lidard::Status status = reader.view(
        [&](const lidard::FrameView& frame) {
          for (const lidard_point& point : frame.points()) {
            nearest = std::min(nearest, std::hypot(point.x, point.y, point.z));
          }
        },
        std::chrono::seconds(10));
    if (status == lidard::Status::ok) {
      std::cout << "the nearest point is at " << nearest << " m\n";
    } else if (status != lidard::Status::torn) {
      std::cerr << "no frame came\n";
      return 1;
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
