find_package(GTest REQUIRED)
include(GoogleTest)

# Builds the tests in the given folders as one program, <name>_tests. CTest sets ENVIRONMENT for it.
function(rushlight_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "PREFIX" "FOLDERS;LINK;ENVIRONMENT")
  list(TRANSFORM given_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${given_FOLDERS})
  if(sources)
    add_executable(${name}_tests ${sources})
    rushlight_batch_sources(${name}_tests)
    target_link_libraries(${name}_tests PRIVATE ${given_LINK} GTest::gmock GTest::gtest_main)
    # Optimizing test bodies costs more time than it saves.
    target_compile_options(${name}_tests PRIVATE -O0)
    if(given_ENVIRONMENT)
      set(properties PROPERTIES ENVIRONMENT ${given_ENVIRONMENT})
    endif()
    gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_PREFIX "${given_PREFIX}"
                         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} ${properties})
  endif()
endfunction()

rushlight_tests(value FOLDERS runtime/support runtime/size runtime/value LINK rushlight_core)
rushlight_tests(script FOLDERS runtime/ir frontend/script LINK rushlight_core)
rushlight_tests(ops FOLDERS operators autograd interpreter LINK rushlight_core)
target_compile_definitions(ops_tests PRIVATE RUSHLIGHT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
rushlight_tests(formats FOLDERS frontend/formats LINK rushlight_core PkgConfig::minizip)

# These run once for the CPU and once for the GPU.
file(GLOB sources CONFIGURE_DEPENDS backends/*.cpp)
add_library(backend_tests OBJECT ${sources})
rushlight_batch_sources(backend_tests)
target_link_libraries(backend_tests PUBLIC rushlight_core GTest::gmock)
target_compile_options(backend_tests PRIVATE -O0)

rushlight_tests(compiler FOLDERS runtime/kernel passes cpu profiler operators/random passes/scalar LINK backend_tests)
add_subdirectory(cuda)
add_subdirectory(api)
if(TARGET rushlight_torch)
  add_subdirectory(libtorch)
endif()
