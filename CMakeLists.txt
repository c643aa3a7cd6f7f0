cmake_minimum_required(VERSION 4.4)
project(lidard VERSION 0.1.0 LANGUAGES C CXX)

option(LIDARD_TESTS "Build the tests and benchmarks" ON)
option(LIDARD_PYTHON "Compile the Python module, for its warnings; pip builds the package" OFF)
set(LIDARD_SANITIZE "" CACHE STRING "The argument of -fsanitize=")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(packaging/compiler.cmake)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Programs in the build folder use the compiler's libstdc++, which may be newer than the system's.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
  OUTPUT_VARIABLE cxx_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${cxx_runtime} cxx_runtime)
cmake_path(GET cxx_runtime PARENT_PATH CMAKE_BUILD_RPATH)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Each compiler has false alarms of its own, which must not stop a user's build.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON CACHE BOOL "Treat warnings as errors")
endif()
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
  -Wno-missing-field-initializers)
if(LIDARD_SANITIZE)
  # ThreadSanitizer does not model the ring's fences, which order accesses between processes.
  # Instrumented code gives GCC false alarms of the other kinds, which the plain build looks for.
  add_compile_options(-fsanitize=${LIDARD_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -Wno-tsan -Wno-maybe-uninitialized -Wno-array-bounds
    -Wno-stringop-overflow -Wno-stringop-overread)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${LIDARD_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

include(GNUInstallDirs)
include(packaging/layers.cmake)

find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(CycloneDDS 0.10 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
pkg_check_modules(opencl REQUIRED IMPORTED_TARGET OpenCL)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(tbb REQUIRED IMPORTED_TARGET tbb)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

add_subdirectory(shm_protocol)
add_subdirectory(client_lib)
add_subdirectory(kernels)
add_subdirectory(daemon)
add_custom_target(programs DEPENDS lidard lidarctl lidar-sim lidard-ros2 centroid nearest-c nearest-cpp)
include(packaging/install.cmake)
if(LIDARD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
