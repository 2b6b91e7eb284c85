find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(rushlight_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
rushlight_batch_sources(rushlight_python)
# It includes NumPy's header in a way of its own.
set_source_files_properties(module.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(rushlight_python PRIVATE rushlight_instance Python::NumPy)
target_compile_definitions(rushlight_python PRIVATE RUSHLIGHT_VERSION="${PROJECT_VERSION}")
if(TARGET nanobind-static)
  target_compile_options(nanobind-static PRIVATE -Wno-error)
endif()

# The build leaves an importable package in <build>/python.
set(package ${PROJECT_BINARY_DIR}/python/rushlight)
set_target_properties(rushlight_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
foreach(file __init__.py _native.pyi check.py py.typed)
  configure_file(rushlight/${file} ${package}/${file} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS rushlight_python LIBRARY DESTINATION rushlight)
endif()
