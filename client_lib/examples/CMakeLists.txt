# Builds on its own too, against an installed lidard. A reader needs no more than these versions.
if(NOT TARGET lidard::client)
  cmake_minimum_required(VERSION 3.16)
  project(lidard_examples C CXX)
  find_package(lidard REQUIRED)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)

add_executable(nearest-c nearest.c)
target_link_libraries(nearest-c PRIVATE lidard::client m)

add_executable(nearest-cpp nearest.cpp)
target_link_libraries(nearest-cpp PRIVATE lidard::client)

find_package(Boost CONFIG)
find_package(Eigen3 NO_MODULE)
if(Boost_FOUND AND Eigen3_FOUND)
  add_executable(centroid centroid.cpp)
  target_link_libraries(centroid PRIVATE lidard::client Boost::headers Eigen3::Eigen)
endif()
