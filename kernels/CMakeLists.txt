# Appends a kernel file to the variable, with the files that it includes written out.
function(append_kernel_file variable file)
  file(READ cl/${file} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cl/${file})
  while(text MATCHES "#include \"kernels/cl/([^\"]+)\"\n")
    set(line "${CMAKE_MATCH_0}")
    set(included "")
    append_kernel_file(included ${CMAKE_MATCH_1})
    string(REPLACE "${line}" "${included}" text "${text}")
  endwhile()
  set(${variable} "${${variable}}#line 1 \"kernels/cl/${file}\"\n${text}" PARENT_SCOPE)
endfunction()

# All devices compile the same text: the shared files, each maker's decoder, and each stage.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(kernels "")
append_kernel_file(kernels geometry.cl)
append_kernel_file(kernels collate.cl)
file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cl CONFIGURE_DEPENDS cl/decoders/*.cl cl/stages/*.cl)
foreach(file ${files})
  append_kernel_file(kernels ${file})
  if(file MATCHES "^decoders/(.*)\\.cl$")
    set(maker ${CMAKE_MATCH_1})
    append_kernel_file(kernels decoding.cl)
    string(REPLACE DECODER_ ${maker}_ kernels "${kernels}")
  endif()
  cmake_path(REPLACE_EXTENSION file hpp OUTPUT_VARIABLE header)
  configure_file(kernel_header.hpp.in ${generated}/kernels/${header} @ONLY)
endforeach()
file(CONFIGURE OUTPUT ${generated}/kernels/all_kernels.cl CONTENT "@kernels@" @ONLY)

set(opencl_source "")
foreach(name opencl_dialect launch opencl_primitives row cloud)
  append_kernel_file(opencl_source ${name}.cl)
endforeach()
string(APPEND opencl_source "${kernels}")
configure_file(opencl_source.cpp.in opencl_source.cpp @ONLY)

add_library(lidard_kernels STATIC
  device_choice.cpp
  host_device.cpp
  host_kernels.cpp
  opencl_device.cpp
  stage_times.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/opencl_source.cpp)
target_include_directories(lidard_kernels PUBLIC ${generated})
target_link_libraries(lidard_kernels
  PUBLIC lidard_shm Boost::headers fmt::fmt PkgConfig::opencl
  PRIVATE PkgConfig::tbb)
# As in opencl_dialect.cl, so that the devices round alike. C cannot leave a parameter unnamed.
# Wide vectors are passed only to inlined functions.
set_source_files_properties(host_kernels.cpp PROPERTIES
  COMPILE_OPTIONS "-ffp-contract=off;-fno-math-errno;-fno-trapping-math;-Wno-unused-parameter;-Wno-psabi")
check_includes(lidard_kernels kernels shm_protocol)
