cmake_minimum_required(VERSION 3.25)
project(rushlight VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A JIT runtime for PyTorch's saved models")

option(RUSHLIGHT_TESTS "Build the tests" OFF)
option(RUSHLIGHT_PYTHON "Build the Python package into <build>/python" OFF)
option(RUSHLIGHT_WERROR "Treat warnings as errors" OFF)
option(RUSHLIGHT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RUSHLIGHT_FUZZ "Build the libFuzzer targets, with both sanitizers; needs Clang" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/layers.cmake)
include(cmake/dependencies.cmake)

# Each layer may include only from those above it.
rushlight_layer(runtime PUBLIC fmt::fmt Boost::headers PRIVATE Eigen3::Eigen ${CMAKE_DL_LIBS})
rushlight_layer(formats PUBLIC rushlight_runtime PRIVATE PkgConfig::minizip ZLIB::ZLIB nlohmann_json::nlohmann_json)
rushlight_layer(interpreter PUBLIC rushlight_runtime)
rushlight_layer(passes PUBLIC rushlight_interpreter)
rushlight_layer(cpu PUBLIC rushlight_runtime PRIVATE rushlight_asmjit)
rushlight_layer(cuda PUBLIC rushlight_runtime)
rushlight_layer(profiler PUBLIC rushlight_formats rushlight_passes rushlight_cpu rushlight_cuda PRIVATE nlohmann_json::nlohmann_json)
add_subdirectory(api)
include(cmake/install.cmake)

if(PROJECT_IS_TOP_LEVEL)
  add_executable(demo examples/demo.cpp)
  target_link_libraries(demo PRIVATE rushlight::rushlight)
  add_executable(train_classifier examples/train_classifier.cpp)
  target_link_libraries(train_classifier PRIVATE rushlight::rushlight)
endif()

if(RUSHLIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_executable(gpu_bench bench/gpu.cpp)
  target_link_libraries(gpu_bench PRIVATE rushlight::rushlight rushlight_cuda)
endif()
if(RUSHLIGHT_TESTS OR RUSHLIGHT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
