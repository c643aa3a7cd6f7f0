# The oldest compiler that the tree supports.
include(${CMAKE_CURRENT_LIST_DIR}/conda_gcc.cmake)
use_conda_gcc(gcc13 x86_64 "")
