# cmake -DSCRIPT=check_includes.cmake -DROOT=SCRATCH -P test.cmake
# The build's check of includes must pass what is allowed, and fail for each way around it.
cmake_minimum_required(VERSION 4.4)

function(expect outcome line)
  file(WRITE ${ROOT}/daemon/net/a.cpp "#include <vector>\n${line}\n")
  execute_process(COMMAND ${CMAKE_COMMAND} -DROOT=${ROOT} -DFILES=daemon/net/a.cpp
    "-DALLOWED=daemon/net;daemon/drivers;kernels" -P ${SCRIPT} RESULT_VARIABLE status ERROR_QUIET)
  if((outcome STREQUAL passes AND NOT status EQUAL 0) OR (outcome STREQUAL fails AND status EQUAL 0))
    message(SEND_ERROR "${line} should have the outcome: ${outcome}")
  endif()
endfunction()

expect(passes "#include \"daemon/drivers/connector.hpp\"")
expect(passes "#include \"kernels/stages/scan.hpp\"")
expect(fails "#include \"daemon/service/rings.hpp\"")
expect(fails "#include \"daemon/drivers/livox/models.hpp\"")
expect(fails "#include <daemon/drivers/livox/models.hpp>")
expect(fails "  # include \"../drivers/livox/models.hpp\"")
expect(fails "#include \"daemon/net/../drivers/livox/models.hpp\"")
expect(fails "#include \"kernels/decoders/livox.hpp\"")
expect(fails "#include \"kernels/cl/decoders/livox.cl\"")
