cmake_minimum_required(VERSION 3.22)
project(forces Fortran)

find_package(rushlight REQUIRED)
add_executable(forces rushlight.f90 forces.f90)
target_link_libraries(forces PRIVATE rushlight::rushlight)
