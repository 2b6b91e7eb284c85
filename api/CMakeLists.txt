# What the library, the command and the Python package share. Each of them links it statically.
file(GLOB sources CONFIGURE_DEPENDS instance/*.cpp report/*.cpp)
add_library(rushlight_instance STATIC ${sources})
rushlight_batch_sources(rushlight_instance)
target_link_libraries(rushlight_instance PUBLIC rushlight_core)
target_link_options(rushlight_instance INTERFACE ${rushlight_lean_link})

# The C++ and C interfaces, for both libraries.
file(GLOB sources CONFIGURE_DEPENDS library/*.cpp c/*.cpp eager/*.cpp eager/public/*.cpp)
add_library(rushlight_interfaces OBJECT ${sources})
rushlight_batch_sources(rushlight_interfaces)
target_link_libraries(rushlight_interfaces PUBLIC rushlight_instance)
target_compile_definitions(rushlight_interfaces PRIVATE RUSHLIGHT_VERSION="${PROJECT_VERSION}")

function(rushlight_offer target name)
  add_library(rushlight::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME rushlight EXPORT_NAME ${name})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  # A project in C or Fortran alone knows no C++ features.
  target_compile_features(${target} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>)
endfunction()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)

add_library(rushlight SHARED)
rushlight_offer(rushlight rushlight)
target_link_libraries(rushlight PRIVATE rushlight_interfaces)
set_target_properties(rushlight PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
if(WIN32)
  rushlight_module_definition(${PROJECT_BINARY_DIR}/rushlight.def ${CMAKE_CURRENT_SOURCE_DIR}/include/rushlight/rushlight.h)
  target_sources(rushlight PRIVATE ${PROJECT_BINARY_DIR}/rushlight.def)
  target_compile_definitions(rushlight_interfaces PRIVATE RUSHLIGHT_BUILDING_DLL)
  set_target_properties(rushlight PROPERTIES PREFIX "")
else()
  rushlight_limit_exports(rushlight ${exports})
endif()
if(RUSHLIGHT_IS_ELF)
  target_link_options(rushlight PRIVATE LINKER:-z,now ${rushlight_stay_loaded})
endif()

if(RUSHLIGHT_STATIC)
  include(${PROJECT_SOURCE_DIR}/cmake/sealed_library.cmake)
  rushlight_sealed_library(rushlight_static OBJECTS rushlight_interfaces EXPORTS ${exports})
  rushlight_offer(rushlight_static static)
  # A plug-in that exported its copy would lend it to the next one.
  target_link_libraries(rushlight_static INTERFACE -Wl,--exclude-libs,librushlight.a ${rushlight_stay_loaded})
endif()

file(GLOB sources CONFIGURE_DEPENDS command/*.cpp)
add_executable(rushlight_command ${sources})
rushlight_batch_sources(rushlight_command)
# Reading arguments and printing reports need no speed, and CLI11 takes long to optimize.
target_compile_options(rushlight_command PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(rushlight_command PRIVATE rushlight_instance rushlight_cli11 rushlight_json)
target_compile_definitions(rushlight_command PRIVATE RUSHLIGHT_VERSION="${PROJECT_VERSION}")
set_target_properties(rushlight_command PROPERTIES OUTPUT_NAME rushlight RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(RUSHLIGHT_PYTHON)
  add_subdirectory(python)
endif()
