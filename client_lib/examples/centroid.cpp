// Prints the centroid of each of ten frames, with Asio as the event loop and Eigen for the sums.
// Usage: centroid [INSTANCE]
#include <Eigen/Core>
#include <iostream>
#include <lidard/client.hpp>
#include <utility>

// Boost 1.74 needs <utility> first.
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

int main(int argc, char** argv) try {
  lidard::Reader reader("", argc > 1 ? argv[1] : "");
  lidard::Frame frame;
  boost::asio::io_context io;
  boost::asio::posix::stream_descriptor ready(io, ::dup(reader.fd()));
  int count = 0;
  std::function<void(boost::system::error_code)> on_ready = [&](boost::system::error_code) {
    while (count < 10 && reader.read(frame, std::chrono::seconds(0)) == lidard::Status::ok) {
      const Eigen::Map<const Eigen::Matrix4Xf> xyzi(frame.section<float>("xyzi").data(), 4,
                                                    frame.header().points);
      std::cout << "centroid " << xyzi.topRows<3>().rowwise().mean().transpose() << '\n';
      ++count;
    }
    if (count < 10) {
      ready.async_wait(boost::asio::posix::descriptor_base::wait_read, on_ready);
    }
  };
  on_ready({});
  io.run_for(std::chrono::seconds(30));
  return count == 10 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
