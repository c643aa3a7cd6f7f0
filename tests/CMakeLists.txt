find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

# Optimising the tests themselves further costs more in compile time than it saves.
add_compile_options(-O1)

add_library(test_support STATIC
  support/baseline_kernel.cpp
  support/capture_files.cpp
  support/cloud.cpp
  support/delaunay.cpp
  support/process.cpp
  support/reference.cpp
  support/sandbox.cpp
  support/test_feed.cpp
  support/traffic.cpp)
target_link_libraries(test_support PUBLIC lidard::client lidard_commands lidard_sim lidard_driver_list GTest::gmock Eigen3::Eigen
  PkgConfig::zstd ZLIB::ZLIB)

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC GTest::gmock)

add_library(fuzzers STATIC
  fuzz/audit.cpp
  fuzz/camera_fuzzer.cpp
  fuzz/capture_fuzzer.cpp
  fuzz/config_fuzzer.cpp
  fuzz/control_fuzzer.cpp
  fuzz/datagram_fuzzer.cpp
  fuzz/segment_fuzzer.cpp)
target_link_libraries(fuzzers PUBLIC test_support)

# Every build compiles it, and only the preset "fuzz" can link it.
add_library(fuzz_entry OBJECT fuzz/libfuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC fuzzers)
if(LIDARD_SANITIZE MATCHES fuzzer)
  add_executable(lidard-fuzz)
  target_link_libraries(lidard-fuzz PRIVATE fuzz_entry -fsanitize=fuzzer)
  # Tracing the kernels' comparisons would take most of the time.
  target_compile_options(lidard_kernels PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()

add_executable(unit-tests
  unit/assembly_test.cpp
  unit/camera_test.cpp
  unit/capture_clock_test.cpp
  unit/capture_test.cpp
  unit/clock_test.cpp
  unit/config_test.cpp
  unit/cores_test.cpp
  unit/deskew_test.cpp
  unit/devices_test.cpp
  unit/export_test.cpp
  unit/gen2_faults_test.cpp
  unit/gen2_session_test.cpp
  unit/gen2_test.cpp
  unit/import_test.cpp
  unit/imu_test.cpp
  unit/kernels_test.cpp
  unit/merge_test.cpp
  unit/mesh_test.cpp
  unit/monitor_test.cpp
  unit/paths_test.cpp
  unit/protocol_test.cpp
  unit/recording_files_test.cpp
  unit/ring_test.cpp
  unit/seam_test.cpp
  unit/session_test.cpp
  unit/simulator_test.cpp
  unit/stages_test.cpp)

add_executable(system-tests
  system/bring_up_test.cpp
  system/captures_test.cpp
  system/commands_test.cpp
  system/containment_test.cpp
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

add_executable(stress-tests
  stress/floods_test.cpp
  stress/fuzzers_test.cpp
  stress/limits_test.cpp
  stress/live.cpp
  stress/month_test.cpp
  stress/properties_test.cpp
  stress/signature.cpp
  stress/soak_test.cpp
  stress/storms_test.cpp)
target_link_libraries(stress-tests PRIVATE fuzzers)
target_compile_definitions(stress-tests PRIVATE FUZZ_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/findings")
add_dependencies(stress-tests lidard lidarctl)
if(NOT LIDARD_SANITIZE)  # Oclgrind and a sanitizer both want to be loaded first.
  target_sources(stress-tests PRIVATE stress/oclgrind_test.cpp)
endif()

set(suites unit-tests system-tests stress-tests)
if(CMAKE_CROSSCOMPILING)  # The others start programs.
  set(suites unit-tests)
elseif(LIDARD_SANITIZE STREQUAL thread)  # They would not run in real time.
  list(REMOVE_ITEM suites stress-tests)
endif()
foreach(suite ${suites})
  target_link_libraries(${suite} PRIVATE test_support test_main PkgConfig::pcap PNG::PNG)
  gtest_discover_tests(${suite} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${suite})
  if(LIDARD_SANITIZE STREQUAL thread)  # Its suites wait more than they compute.
    target_compile_options(${suite} PRIVATE -O0)
  endif()
endforeach()
add_dependencies(system-tests lidard lidarctl lidar-sim nearest-c nearest-cpp)
add_custom_target(test_programs DEPENDS ${suites})
if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(ring-model model/ring_model.cpp)
target_compile_options(ring-model PRIVATE -U_FORTIFY_SOURCE)  # Relacy jumps between stacks.

find_package(fastrtps REQUIRED)
add_executable(dds-subscriber ros2/subscriber.cpp)
target_link_libraries(dds-subscriber PRIVATE fastrtps)

if(NOT LIDARD_SANITIZE)
  add_dependencies(test_programs programs dds-subscriber ring-model)
  add_test(NAME Layers COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_BINARY_DIR}/layers
    -DSCRIPT=${PROJECT_SOURCE_DIR}/packaging/check_includes.cmake -P ${CMAKE_CURRENT_SOURCE_DIR}/layers/test.cmake)
  add_test(NAME RingModel COMMAND ring-model 4)
  file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
  foreach(file ${python_tests})
    get_filename_component(name ${file} NAME_WE)
    add_test(NAME Python.${name}
      COMMAND ${PROJECT_BINARY_DIR}/venv/bin/pytest -q -rs -p no:cacheprovider ${file})
  endforeach()
endif()

add_executable(lidard-bench
  bench/bench.cpp
  bench/camera.cpp
  bench/events.cpp
  bench/files.cpp
  bench/frame_input.cpp
  bench/kernels.cpp
  bench/live.cpp
  bench/main.cpp
  bench/readers.cpp
  bench/report.cpp
  bench/rig.cpp
  bench/ros.cpp
  bench/stages.cpp)
target_link_libraries(lidard-bench PRIVATE test_support nlohmann_json::nlohmann_json)
add_dependencies(lidard-bench programs dds-subscriber)
target_compile_definitions(lidard-bench PRIVATE BENCH_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/bench")
