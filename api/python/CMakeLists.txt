find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED NO_CMAKE_FIND_ROOT_PATH)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The stable ABI is used where a wheel asks for it, which nanobind allows from Python 3.12.
nanobind_add_module(rushlight_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
rushlight_batch_sources(rushlight_python)
# It includes NumPy's header in a way of its own.
set_source_files_properties(module.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(rushlight_python PRIVATE rushlight_instance Python::NumPy)
target_compile_definitions(rushlight_python PRIVATE RUSHLIGHT_VERSION="${PROJECT_VERSION}")
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -Wno-error)
  endif()
endforeach()

# The build leaves an importable package in <build>/python.
set(package ${PROJECT_BINARY_DIR}/python/rushlight)
set_target_properties(rushlight_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
foreach(file __init__.py _native.pyi check.py py.typed)
  configure_file(rushlight/${file} ${package}/${file} COPYONLY)
endforeach()

if(SKBUILD)
  install(TARGETS rushlight_python LIBRARY DESTINATION rushlight)
  file(GLOB notice ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  if(notice)
    rushlight_notice(nanobind ${notice})
  endif()
  # nanobind brings this hash table, whose notice is the comment at its head.
  file(READ ${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h header)
  string(FIND "${header}" "#ifndef" end)
  string(SUBSTRING "${header}" 0 ${end} notice)
  file(WRITE ${PROJECT_BINARY_DIR}/notices/robin_map.txt "${notice}")
endif()
