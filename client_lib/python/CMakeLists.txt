cmake_minimum_required(VERSION 3.22)

# pip builds this folder alone, and the module then holds its own copy of the library.
if(SKBUILD)
  project(lidard VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  set(CMAKE_UNITY_BUILD ON)
  find_package(Boost 1.74 CONFIG)
  if(NOT Boost_FOUND)
    message(FATAL_ERROR "Boost's headers are needed: apt install libboost-dev")
  endif()
  include_directories(../.. ../include)
  add_subdirectory(../../shm_protocol shm_protocol)
  set(library ../src/client.cpp ../src/doorbell.cpp)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED CONFIG)
pybind11_add_module(_core MODULE NO_EXTRAS EXCLUDE_FROM_ALL module.cpp ${library})
target_link_libraries(_core PRIVATE lidard_shm $<TARGET_NAME_IF_EXISTS:lidard::client>)

if(SKBUILD)
  set_target_properties(_core PROPERTIES EXCLUDE_FROM_ALL OFF)
  # Conda's and other Pythons bring a libstdc++ that may be older than the compiler's.
  target_link_options(_core PRIVATE -s -static-libstdc++ LINKER:--exclude-libs,ALL,-Bsymbolic)
  install(TARGETS _core DESTINATION lidard)
endif()
