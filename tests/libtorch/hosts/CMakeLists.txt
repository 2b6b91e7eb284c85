# A project that knows only libtorch. It builds against that, and against Rushlight's installed stand-in.
cmake_minimum_required(VERSION 3.18)
project(hosts LANGUAGES CXX)

find_package(Torch 2.0 REQUIRED)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} ${TORCH_CXX_FLAGS}")

file(GLOB sources *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(host ${source} NAME_WE)
  add_executable(${host} ${source})
  target_link_libraries(${host} "${TORCH_LIBRARIES}")
endforeach()
