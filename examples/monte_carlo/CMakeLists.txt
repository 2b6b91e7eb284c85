cmake_minimum_required(VERSION 3.22)
project(monte_carlo C)

find_package(MPI REQUIRED COMPONENTS C)
find_package(rushlight REQUIRED)
add_executable(monte_carlo monte_carlo.c)
target_link_libraries(monte_carlo PRIVATE rushlight::rushlight MPI::MPI_C m)
