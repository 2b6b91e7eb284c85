cmake_minimum_required(VERSION 3.22)
project(control_loop CXX)

find_package(rushlight REQUIRED)
add_executable(control_loop control_loop.cpp)
target_link_libraries(control_loop PRIVATE rushlight::rushlight)
