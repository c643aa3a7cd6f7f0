# check_includes(TARGET FOLDER...) makes the target's build fail if one of its files includes a
# header of the project from a folder that is not named. Its files are those in FILES, or else all
# in the current folder and below it.
function(check_includes target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" FILES)
  if(NOT arg_FILES)
    file(GLOB_RECURSE arg_FILES CONFIGURE_DEPENDS *.cpp *.hpp *.cl)
  endif()
  list(TRANSFORM arg_FILES REPLACE "^.*$" "$<PATH:RELATIVE_PATH,\\0,${PROJECT_SOURCE_DIR}>"
    OUTPUT_VARIABLE names)
  set(script ${PROJECT_SOURCE_DIR}/packaging/check_includes.cmake)
  add_custom_command(OUTPUT ${target}.includes
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${names}"
      "-DALLOWED=${arg_UNPARSED_ARGUMENTS}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${target}.includes
    DEPENDS ${arg_FILES} ${script}
    COMMENT "Checking what ${target} includes"
    VERBATIM)
  add_custom_target(${target}_includes DEPENDS ${target}.includes)
  add_dependencies(${target} ${target}_includes)
endfunction()
