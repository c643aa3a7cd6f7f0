add_library(lidard_client_headers INTERFACE)
target_include_directories(lidard_client_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/shm_protocol/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(lidard_client_headers INTERFACE cxx_std_20)
set_target_properties(lidard_client_headers PROPERTIES EXPORT_NAME headers)

add_library(lidard_client SHARED src/camera.cpp src/client.cpp src/doorbell.cpp)
add_library(lidard::client ALIAS lidard_client)
target_link_libraries(lidard_client PUBLIC lidard_client_headers PRIVATE lidard_shm)
# A descriptor's thread may outlast its reader for a moment, so the library is never unloaded.
target_link_options(lidard_client PRIVATE LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
if(NOT LIDARD_SANITIZE)  # The sanitizers must see each allocation and each throw.
  embed_cxx_runtime(lidard_client)
endif()
set_target_properties(lidard_client PROPERTIES
  OUTPUT_NAME lidard EXPORT_NAME client VERSION ${PROJECT_VERSION} SOVERSION 0)

add_library(lidard_export STATIC
  export/array_file.cpp
  export/camera_picture.cpp
  export/canvas.cpp
  export/formats.cpp
  export/frame_files.cpp
  export/legend.cpp
  export/output_file.cpp
  export/picture.cpp
  export/point_files.cpp)
target_link_libraries(lidard_export
  PUBLIC lidard_client_headers lidard_shm fmt::fmt
  PRIVATE Eigen3::Eigen PkgConfig::minizip PNG::PNG Threads::Threads)

add_library(lidard_cli STATIC cli/stop_signal.cpp cli/y4m_reader.cpp)
target_link_libraries(lidard_cli PUBLIC lidard_shm CLI11::CLI11 Threads::Threads)
target_compile_definitions(lidard_cli INTERFACE LIDARD_VERSION="${PROJECT_VERSION}")

add_executable(lidarctl
  lidarctl/camera.cpp
  lidarctl/follow.cpp
  lidarctl/level.cpp
  lidarctl/list.cpp
  lidarctl/live_view.cpp
  lidarctl/main.cpp
  lidarctl/prometheus.cpp
  lidarctl/save.cpp
  lidarctl/status.cpp
  lidarctl/watch.cpp)
target_link_libraries(lidarctl PRIVATE
  lidard::client lidard_cli lidard_export nlohmann_json::nlohmann_json)

add_executable(lidard-ros2
  ros2/cdr_type.cpp
  ros2/diagnostics.cpp
  ros2/graph.cpp
  ros2/loopback.cpp
  ros2/main.cpp
  ros2/messages.cpp
  ros2/node.cpp
  ros2/relay.cpp)
target_link_libraries(lidard-ros2 PRIVATE lidard::client lidard_cli
  CycloneDDS::ddsc Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json)

add_subdirectory(examples)
if(LIDARD_PYTHON)
  add_subdirectory(python)
endif()
