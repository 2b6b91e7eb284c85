cmake_minimum_required(VERSION 3.22)
project(audio C)

find_package(rushlight REQUIRED)
add_executable(audio audio.c)
# A plug-in should bring its own copy, and so should a program that is shipped as one file.
target_link_libraries(audio PRIVATE rushlight::static)
