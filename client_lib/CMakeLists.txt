add_library(lidard_client_headers INTERFACE)
target_include_directories(lidard_client_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/shm_protocol/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(lidard_client_headers PROPERTIES EXPORT_NAME headers)

add_library(lidard_client SHARED src/client.cpp)
add_library(lidard::client ALIAS lidard_client)
target_link_libraries(lidard_client PUBLIC lidard_client_headers PRIVATE lidard_shm)
target_link_options(lidard_client PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
set_target_properties(lidard_client PROPERTIES
  OUTPUT_NAME lidard EXPORT_NAME client VERSION ${PROJECT_VERSION} SOVERSION 0)

add_library(lidard_export STATIC
  export/canvas.cpp
  export/formats.cpp
  export/frame_files.cpp
  export/output_file.cpp
  export/picture.cpp
  export/point_files.cpp)
target_link_libraries(lidard_export
  PUBLIC lidard_client_headers lidard_shm fmt::fmt
  PRIVATE Eigen3::Eigen PNG::PNG)

add_library(lidard_cli STATIC cli/stop_signal.cpp)
target_link_libraries(lidard_cli PUBLIC CLI11::CLI11 Threads::Threads)
target_compile_definitions(lidard_cli INTERFACE LIDARD_VERSION="${PROJECT_VERSION}")

add_executable(lidarctl
  lidarctl/follow.cpp
  lidarctl/list.cpp
  lidarctl/main.cpp
  lidarctl/prometheus.cpp
  lidarctl/save.cpp
  lidarctl/status.cpp
  lidarctl/watch.cpp)
target_link_libraries(lidarctl PRIVATE
  lidard::client lidard_cli lidard_export nlohmann_json::nlohmann_json)

add_executable(nearest-c examples/nearest.c)
target_link_libraries(nearest-c PRIVATE lidard::client m)
add_executable(nearest-cpp examples/nearest.cpp)
target_link_libraries(nearest-cpp PRIVATE lidard::client)
