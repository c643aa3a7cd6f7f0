set(opencl_source "")
foreach(name opencl_dialect launch opencl_primitives slot cloud
    collate_job gather_job mesh_job scan_job voxel_job camera_job
    decode geometry collate filter reflectivity gather scan voxel
    mesh_sites mesh_regions mesh_triangles projection guided organised wide_maps tensor)
  file(READ cl/${name}.cl text)
  string(APPEND opencl_source "#line 1 \"${name}.cl\"\n${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cl/${name}.cl)
endforeach()
configure_file(opencl_source.cpp.in opencl_source.cpp @ONLY)

add_library(lidard_kernels STATIC
  device_choice.cpp
  host_device.cpp
  host_kernels.cpp
  opencl_device.cpp
  self_test.cpp
  stage_times.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/opencl_source.cpp)
target_link_libraries(lidard_kernels PUBLIC lidard_shm fmt::fmt PkgConfig::opencl)
# As in opencl_dialect.cl, so that the devices round alike. C cannot leave a parameter unnamed.
# Wide vectors are passed only to inlined functions.
set_source_files_properties(host_kernels.cpp PROPERTIES
  COMPILE_OPTIONS "-ffp-contract=off;-fno-math-errno;-fno-trapping-math;-Wno-unused-parameter;-Wno-psabi")
