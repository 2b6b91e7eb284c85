# A project that builds Rushlight as a part of itself.
cmake_minimum_required(VERSION 3.22)
project(host C CXX)

add_subdirectory(../../.. rushlight EXCLUDE_FROM_ALL)
add_executable(with_shared ../../api/installed/promised.cpp)
target_link_libraries(with_shared PRIVATE rushlight::rushlight)
add_executable(with_static ../../api/installed/promised.c)
target_link_libraries(with_static PRIVATE rushlight::static)
