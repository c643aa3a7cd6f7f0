include(CMakePackageConfigHelpers)
set(made ${PROJECT_BINARY_DIR}/packaging)

set(LIDARD_PROGRAM_RPATH "" CACHE STRING "Where the installed programs look first for libraries")
set_target_properties(lidard lidarctl lidar-sim lidard-ros2 PROPERTIES INSTALL_RPATH "${LIDARD_PROGRAM_RPATH}")
install(TARGETS lidard lidarctl lidar-sim lidard-ros2)
install(TARGETS lidard_client lidard_client_headers EXPORT lidard)
install(DIRECTORY client_lib/include/lidard shm_protocol/include/lidard TYPE INCLUDE)
install(EXPORT lidard NAMESPACE lidard:: FILE lidard-config.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/lidard)
write_basic_package_version_file(${made}/lidard-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${made}/lidard-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/lidard)
configure_file(packaging/lidard.pc.in ${made}/lidard.pc @ONLY)
install(FILES ${made}/lidard.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

function(install_unit template file unit_name unit_config unit_option unit_label)
  file(READ systemd/${template}.service.in text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS systemd/${template}.service.in)
  # Not configure_file, which would take systemd's own @ words for variables.
  foreach(name CMAKE_INSTALL_FULL_BINDIR unit_name unit_config unit_option unit_label)
    string(REPLACE "@${name}@" "${${name}}" text "${text}")
  endforeach()
  file(WRITE ${made}/${file} "${text}")
  install(FILES ${made}/${file} DESTINATION lib/systemd/system)
endfunction()
install_unit(lidard lidard.service lidard lidard "" "")
install_unit(lidard lidard@.service lidard-%i %i " --instance %i" " (%i)")
install_unit(lidard-gpu lidard-gpu.service "" "" "" "")
install_unit(lidard-ros2 lidard-ros2.service "" "" "" "")
install(FILES systemd/lidard-ros2.default RENAME lidard-ros2
  DESTINATION ${CMAKE_INSTALL_FULL_SYSCONFDIR}/default)

install(FILES packaging/fastdds-large-clouds.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/lidard)

install(FILES systemd/lidard.sysusers RENAME lidard.conf DESTINATION lib/sysusers.d)
install(FILES systemd/30-lidard.conf DESTINATION lib/sysctl.d)
install(FILES systemd/lidard.toml DESTINATION ${CMAKE_INSTALL_FULL_SYSCONFDIR}/lidard)
install(FILES systemd/50-lidar.network DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(DIRECTORY docs/ TYPE DOC PATTERN man EXCLUDE)

install(FILES docs/man/lidarctl.1 docs/man/lidar-sim.1 docs/man/lidard-ros2.1
  DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES docs/man/lidard.toml.5 DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
install(FILES docs/man/lidard.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
foreach(program lidard lidarctl lidar-sim)
  install(FILES packaging/lidard.bash RENAME ${program}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
