# A GCC from conda-forge, which ./dev has put in build/compilers/NAME, on Debian's libraries.
cmake_path(SET build_folder NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build)

macro(use_conda_gcc name processor sysroot)
  set(CMAKE_C_COMPILER ${build_folder}/compilers/${name}/bin/${processor}-conda-linux-gnu-gcc)
  set(CMAKE_CXX_COMPILER ${build_folder}/compilers/${name}/bin/${processor}-conda-linux-gnu-g++)
  # It does not know the folders that Debian has for each architecture.
  set(CMAKE_LIBRARY_ARCHITECTURE ${processor}-linux-gnu)
  set(libraries ${sysroot}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
  set(CMAKE_C_FLAGS_INIT
    "--sysroot=${sysroot}/ -idirafter ${sysroot}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -B${libraries}")
  set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -Wno-psabi")
  set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${libraries}:${sysroot}/lib/${CMAKE_LIBRARY_ARCHITECTURE})
endmacro()
