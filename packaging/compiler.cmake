# What the main build and the Python package's own build ask of the compiler.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  message(FATAL_ERROR "lidard needs GCC 13 or later, and ${CMAKE_CXX_COMPILER} is GCC "
    "${CMAKE_CXX_COMPILER_VERSION}. Name a newer one in CC and CXX, and use a new build folder.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# For code that is loaded into other people's programs, whose libstdc++ may be older than ours.
# It then holds a copy of the parts that it uses, which nothing else in the process can see.
function(embed_cxx_runtime target)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL,--gc-sections)
endfunction()
