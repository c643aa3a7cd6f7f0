add_library(lidard_shm STATIC
  accounts.cpp
  frame_layout.cpp
  image_ring.cpp
  input_ring.cpp
  instance_lock.cpp
  names.cpp
  retired_rings.cpp
  ring_reader.cpp
  ring_writer.cpp
  segment.cpp
  stream_follower.cpp)
target_include_directories(lidard_shm PUBLIC include)
target_link_libraries(lidard_shm PRIVATE Boost::headers)
