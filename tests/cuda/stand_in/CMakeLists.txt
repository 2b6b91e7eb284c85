find_package(Threads REQUIRED)

# Builds the sources that match the remaining arguments as stand_in/lib<name>.so.<version>.
function(stand_in_library name version)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(stand_in_${name} SHARED ${sources})
  rushlight_batch_sources(stand_in_${name})
  set_target_properties(stand_in_${name} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_in
    CXX_VISIBILITY_PRESET default)
  target_include_directories(stand_in_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  # Whole models run through it, so it is fast in every build. A sanitizer still sees its copies.
  target_compile_options(stand_in_${name} PRIVATE -O2 -fno-sanitize=all -fno-semantic-interposition)
  # A program that links to it only for dlopen to find it must keep it all the same.
  target_link_options(stand_in_${name} PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic INTERFACE LINKER:--no-as-needed)
endfunction()

stand_in_library(cuda 1 *.cpp driver/*.cpp ptx/*.cpp)
target_link_libraries(stand_in_cuda PRIVATE Threads::Threads)
stand_in_library(cublas 13 blas/*.cpp)
stand_in_library(cudnn 9 dnn/*.cpp)
foreach(library stand_in_cublas stand_in_cudnn)
  target_link_libraries(${library} PUBLIC stand_in_cuda)
  set_target_properties(${library} PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
endforeach()

rushlight_tests(stand_in FOLDERS tests LINK stand_in_cublas)
