# These see the library as a user does. They link the formats layer only to write archives.
rushlight_tests(api FOLDERS . LINK rushlight::rushlight rushlight_core)
rushlight_tests(threads FOLDERS threads LINK rushlight::rushlight rushlight_core)

# It replaces glibc's malloc, as the sanitizers do.
if(RUSHLIGHT_IS_ELF AND NOT RUSHLIGHT_SANITIZE)
  rushlight_tests(allocation FOLDERS allocation LINK rushlight::rushlight rushlight_core)
endif()
# It builds programs with the host's own compiler.
if(RUSHLIGHT_STATIC AND NOT RUSHLIGHT_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME installed_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-installed ${PROJECT_BINARY_DIR})
endif()
