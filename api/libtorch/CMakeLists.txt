# The stand-in for libtorch. It is installed apart, in a folder that is laid out like libtorch's download.
set(made ${CMAKE_CURRENT_BINARY_DIR}/include)

file(GLOB sources CONFIGURE_DEPENDS generator/*.cpp)
add_executable(generate_operators ${sources})
rushlight_batch_sources(generate_operators)
target_link_libraries(generate_operators PRIVATE rushlight_core)
target_compile_options(generate_operators PRIVATE -O0)

set(generated ${made}/rushlight/libtorch/functions.inc ${made}/rushlight/libtorch/methods.inc
              ${CMAKE_CURRENT_BINARY_DIR}/operators.cpp)
file(MAKE_DIRECTORY ${made}/rushlight/libtorch)
add_custom_command(OUTPUT ${generated} COMMAND generate_operators ${generated} DEPENDS generate_operators VERBATIM)
add_custom_target(libtorch_operators DEPENDS ${generated})

file(STRINGS header_names.txt header_names)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS header_names.txt)
foreach(name IN LISTS header_names)
  file(CONFIGURE OUTPUT ${made}/${name} CONTENT "#include <rushlight/libtorch/all.h>\n")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rushlight_torch SHARED ${sources})
rushlight_batch_sources(rushlight_torch)
target_sources(rushlight_torch PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/operators.cpp)
add_dependencies(rushlight_torch libtorch_operators)
# Its thousands of functions only pass their arguments on.
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/operators.cpp PROPERTIES
  COMPILE_OPTIONS "-Og;-g0;-fno-sanitize=all")
target_include_directories(rushlight_torch PUBLIC include ${made} ../include PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(rushlight_torch PRIVATE rushlight)
rushlight_limit_exports(rushlight_torch ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The headers' types may change in any release, so the soname has the whole version.
set_target_properties(rushlight_torch PROPERTIES VERSION ${PROJECT_VERSION} INSTALL_RPATH $ORIGIN/../../..)

set(home ${CMAKE_INSTALL_LIBDIR}/rushlight/libtorch)
install(TARGETS rushlight_torch LIBRARY DESTINATION ${home}/lib NAMELINK_SKIP)
install(DIRECTORY include/ ${made}/ DESTINATION ${home}/include)
install(FILES ../include/rushlight/rushlight.hpp ../include/rushlight/eager.hpp DESTINATION ${home}/include/rushlight)
# A host links with these names, and then asks for our soname, so it can never be given the real libtorch's files.
foreach(name torch torch_cpu torch_cuda c10 c10_cuda)
  set(link ${CMAKE_CURRENT_BINARY_DIR}/lib${name}.so)
  file(CREATE_LINK librushlight_torch.so.${PROJECT_VERSION} ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION ${home}/lib)
endforeach()

configure_file(TorchConfig.cmake.in TorchConfig.cmake @ONLY)
file(STRINGS include/rushlight/libtorch/basics.h claimed REGEX "define TORCH_VERSION ")
string(REGEX MATCH "[0-9][0-9.]+" claimed "${claimed}")
write_basic_package_version_file(TorchConfigVersion.cmake VERSION ${claimed} COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/TorchConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/TorchConfigVersion.cmake
        DESTINATION ${home}/share/cmake/Torch)
