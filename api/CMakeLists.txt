# What the library, the command and the Python package share. Each of them links it statically.
file(GLOB sources CONFIGURE_DEPENDS instance/*.cpp)
add_library(rushlight_instance STATIC ${sources})
target_link_libraries(rushlight_instance PUBLIC rushlight_formats rushlight_profiler)
target_link_options(rushlight_instance INTERFACE LINKER:--exclude-libs,ALL LINKER:--gc-sections)

file(GLOB sources CONFIGURE_DEPENDS library/*.cpp)
add_library(rushlight SHARED ${sources})
add_library(rushlight::rushlight ALIAS rushlight)
target_include_directories(rushlight INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(rushlight INTERFACE cxx_std_17)
target_link_libraries(rushlight PRIVATE rushlight_instance)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)
target_link_options(rushlight PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions LINKER:-z,now)
set_target_properties(rushlight PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})

file(GLOB sources CONFIGURE_DEPENDS command/*.cpp)
add_executable(rushlight_command ${sources})
target_link_libraries(rushlight_command PRIVATE rushlight_instance CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(rushlight_command PRIVATE RUSHLIGHT_VERSION="${PROJECT_VERSION}")
set_target_properties(rushlight_command PROPERTIES OUTPUT_NAME rushlight RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(RUSHLIGHT_PYTHON)
  add_subdirectory(python)
endif()
