include_directories(${PROJECT_SOURCE_DIR})
rushlight_tests(libtorch FOLDERS . LINK rushlight_torch)
rushlight_tests(libtorch_gpu PREFIX simulated_gpu. FOLDERS gpu LINK rushlight_torch
                ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/stand_in)
add_dependencies(libtorch_gpu_tests stand_in_cublas)

# It replaces malloc, as the sanitizers do.
if(NOT RUSHLIGHT_SANITIZE)
  rushlight_tests(libtorch_allocation FOLDERS allocation LINK rushlight_torch)
  target_sources(libtorch_allocation_tests PRIVATE ../api/allocation/counting_heap.cpp)
endif()

# The hosts are built against the installed package, or else in here, where the sanitizers see them.
if(NOT RUSHLIGHT_SANITIZE AND NOT RUSHLIGHT_SANITIZE_THREADS AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME installed_libtorch COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-installed ${PROJECT_BINARY_DIR})
elseif(NOT CMAKE_CROSSCOMPILING)
  file(GLOB sources CONFIGURE_DEPENDS hosts/*.cpp)
  foreach(source IN LISTS sources)
    get_filename_component(host ${source} NAME_WE)
    add_executable(${host}_host ${source})
    target_link_libraries(${host}_host PRIVATE rushlight_torch)
    add_test(NAME ${host}_host WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
             COMMAND bash -o pipefail -c "\"$0\" models | diff hosts/${host}.txt -" $<TARGET_FILE:${host}_host>)
  endforeach()
endif()
