# Of the folders under cpu/, only the one for the machine that will run the code is compiled (cpu/target.h).
file(GLOB arm_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpu/arm/*.cpp)
get_target_property(cpu_sources rushlight_cpu SOURCES)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  list(FILTER cpu_sources EXCLUDE REGEX "/cpu/x86/[^/]*$")
else()
  list(REMOVE_ITEM cpu_sources ${arm_sources})
  # Never built. It puts the sources in compile_commands.json, where clang-tidy finds them.
  add_library(rushlight_arm_for_lint OBJECT EXCLUDE_FROM_ALL ${arm_sources})
  target_compile_definitions(rushlight_arm_for_lint PRIVATE RUSHLIGHT_LINT_ARM)
  target_link_libraries(rushlight_arm_for_lint PRIVATE rushlight_runtime rushlight_asmjit)
endif()
set_target_properties(rushlight_cpu PROPERTIES SOURCES "${cpu_sources}")
