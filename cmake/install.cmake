# A wheel holds the command and the Python module, which need nothing else of ours.
if(SKBUILD)
  install(TARGETS rushlight_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")
include(GNUInstallDirs)

install(TARGETS rushlight_command)
install(TARGETS rushlight EXPORT rushlight INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY api/include/rushlight TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/rushlight)
install(EXPORT rushlight FILE rushlight-config.cmake NAMESPACE rushlight:: DESTINATION ${package_dir})
write_basic_package_version_file(rushlight-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rushlight-config-version.cmake DESTINATION ${package_dir})

# The prefix may be chosen as late as `cmake --install`, so the .pc file finds it from its own place.
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/rushlight.pc.in rushlight.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rushlight.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
