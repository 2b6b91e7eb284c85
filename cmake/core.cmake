# All the layers below api/, as one static library. scripts/check-layers keeps their includes pointing one way.
include(${CMAKE_CURRENT_LIST_DIR}/embed.cmake)

set(patterns runtime frontend operators autograd interpreter passes cpu cuda profiler)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.cpp")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})

if(WIN32)
  set(other_systems "linux|macos|posix")
elseif(APPLE)
  set(other_systems "linux|windows")
else()
  set(other_systems "macos|windows")
endif()
list(FILTER sources EXCLUDE REGEX "/runtime/support/os/(${other_systems})\\.cpp$")

# Of the folders under cpu/, only the one for the machine that will run the code is compiled (cpu/target.h).
if(RUSHLIGHT_IS_ARM)
  list(FILTER sources EXCLUDE REGEX "/cpu/x86/[^/]*$")
else()
  file(GLOB arm_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpu/arm/*.cpp)
  list(REMOVE_ITEM sources ${arm_sources})
  # Never built. It puts the sources in compile_commands.json, where clang-tidy finds them.
  add_library(rushlight_arm_for_lint OBJECT EXCLUDE_FROM_ALL ${arm_sources})
  target_compile_definitions(rushlight_arm_for_lint PRIVATE RUSHLIGHT_LINT_ARM)
  target_link_libraries(rushlight_arm_for_lint PRIVATE rushlight_core rushlight_asmjit)
  rushlight_batch_sources(rushlight_arm_for_lint)
endif()

add_library(rushlight_core STATIC ${sources})
target_include_directories(rushlight_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rushlight_core
  PUBLIC rushlight_fmt rushlight_boost Threads::Threads
  PRIVATE rushlight_minizip rushlight_zlib rushlight_json rushlight_asmjit ${CMAKE_DL_LIBS})
rushlight_batch_sources(rushlight_core)
# Only other projects' headers, which never change. Ours would make every edit rebuild everything.
target_precompile_headers(rushlight_core PRIVATE
  <algorithm> <array> <atomic> <cmath> <complex> <deque> <functional> <map> <memory> <mutex> <numeric> <optional>
  <set> <span> <string> <unordered_map> <unordered_set> <vector> <boost/container/small_vector.hpp> <fmt/core.h>)
# Products use fused multiply-adds in every tier.
set_source_files_properties(operators/reductions/gemm.cpp operators/attention/vector_routines.cpp
                            operators/linalg/block_products.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -ffp-contract=fast)

file(GLOB_RECURSE library CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/operators/library/*.py)
rushlight_embed(rushlight_core embedded_operator_library ${library})
rushlight_embed(rushlight_core embedded_derivative_table ${PROJECT_SOURCE_DIR}/autograd/derivative_table.txt)
