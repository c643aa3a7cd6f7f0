# cmake -DROOT=SOURCES -DFILES=A;B -DALLOWED=FOLDER;FOLDER -P check_includes.cmake
# Fails if one of the files includes a header of the project from outside the allowed folders.
cmake_minimum_required(VERSION 4.4)

foreach(file ${FILES})
  file(STRINGS ${ROOT}/${file} lines REGEX "^[ \t]*#[ \t]*include[ \t]*(\"|<(daemon|kernels)/)")
  foreach(line ${lines})
    string(REGEX MATCH "[\"<]([^\">]+)" header "${line}")
    cmake_path(SET header NORMALIZE ${CMAKE_MATCH_1})
    cmake_path(GET header PARENT_PATH folder)
    if(header MATCHES "^kernels/(cl/)?decoders/([^.]+)")  # A decoder belongs to its maker's driver.
      set(folder daemon/drivers/${CMAKE_MATCH_2})
    elseif(header MATCHES "^(client_lib|kernels|shm_protocol|daemon/pipeline)/")
      set(folder ${CMAKE_MATCH_1})
    endif()
    if(NOT folder IN_LIST ALLOWED)
      list(JOIN ALLOWED ", " choice)
      message(SEND_ERROR "${file} includes ${header}, but may use only ${choice}")
    endif()
  endforeach()
endforeach()
