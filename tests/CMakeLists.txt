find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

# Optimising the tests themselves further costs more in compile time than it saves.
add_compile_options(-O1)

add_library(test_support STATIC
  support/baseline_kernel.cpp
  support/cloud.cpp
  support/delaunay.cpp
  support/process.cpp
  support/reference.cpp
  support/sandbox.cpp
  support/test_feed.cpp
  support/traffic.cpp)
target_link_libraries(test_support PUBLIC lidard::client lidard_service lidard_sim GTest::gmock Eigen3::Eigen)

add_executable(unit-tests
  unit/assembly_test.cpp
  unit/camera_test.cpp
  unit/capture_test.cpp
  unit/clock_test.cpp
  unit/config_test.cpp
  unit/deskew_test.cpp
  unit/devices_test.cpp
  unit/export_test.cpp
  unit/gen2_faults_test.cpp
  unit/gen2_test.cpp
  unit/import_test.cpp
  unit/kernels_test.cpp
  unit/merge_test.cpp
  unit/mesh_test.cpp
  unit/monitor_test.cpp
  unit/protocol_test.cpp
  unit/ring_test.cpp
  unit/session_test.cpp
  unit/simulator_test.cpp
  unit/stages_test.cpp)

add_executable(system-tests
  system/captures_test.cpp
  system/commands_test.cpp
  system/data_test.cpp
  system/gen2_links_test.cpp
  system/health_test.cpp
  system/hub_test.cpp
  system/isolation_test.cpp
  system/links_test.cpp
  system/lvx_test.cpp
  system/readers_test.cpp
  system/recording_test.cpp
  system/reload_test.cpp
  system/streams_test.cpp
  system/subnets_test.cpp)

foreach(suite unit-tests system-tests)
  target_link_libraries(${suite} PRIVATE test_support GTest::gmock_main PkgConfig::pcap PNG::PNG)
  gtest_discover_tests(${suite} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60)
  if(LIDARD_SANITIZE STREQUAL thread)  # Its suites wait more than they compute.
    target_compile_options(${suite} PRIVATE -O0)
  endif()
endforeach()
add_dependencies(system-tests lidard lidarctl lidar-sim nearest-c nearest-cpp)
add_custom_target(test_programs DEPENDS unit-tests system-tests)

find_package(fastrtps REQUIRED)
add_executable(dds-subscriber ros2/subscriber.cpp)
target_link_libraries(dds-subscriber PRIVATE fastrtps)

if(NOT LIDARD_SANITIZE)
  add_dependencies(test_programs programs dds-subscriber)
  file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
  foreach(file ${python_tests})
    get_filename_component(name ${file} NAME_WE)
    add_test(NAME Python.${name}
      COMMAND ${PROJECT_BINARY_DIR}/venv/bin/pytest -q -rs -p no:cacheprovider ${file})
  endforeach()
endif()

add_executable(lidard-bench
  bench/camera.cpp
  bench/files.cpp
  bench/frame_input.cpp
  bench/kernels.cpp
  bench/live.cpp
  bench/main.cpp
  bench/readers.cpp
  bench/stages.cpp)
target_link_libraries(lidard-bench PRIVATE test_support)
add_dependencies(lidard-bench programs dds-subscriber)
target_compile_definitions(lidard-bench PRIVATE BENCH_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/bench")
