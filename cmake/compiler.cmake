# The interpreter's kernels are written with the vector extensions of GCC and Clang.
if(MSVC OR (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
   OR (CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14))
  message(FATAL_ERROR "Building Rushlight needs GCC 12 or Clang 14, and this is ${CMAKE_CXX_COMPILER_ID} "
                      "${CMAKE_CXX_COMPILER_VERSION}. Older compilers and MSVC can link with it; see docs/install.md.")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(RUSHLIGHT_IS_ARM ON)
endif()
if(NOT WIN32 AND NOT APPLE)
  set(RUSHLIGHT_IS_ELF ON)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_program(CCACHE ccache)
if(CCACHE AND CMAKE_HOST_UNIX AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these, ccache passes over every source that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# A contracted multiply-add would round differently from tier to tier.
add_compile_options(-Wall -Wextra -ffp-contract=off -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports overruns that cannot happen in Boost's small_vector and in std::string's operator+.
  add_compile_options(-Wno-stringop-overread -Wno-stringop-overflow -Wno-array-bounds -Wno-restrict)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    # Later versions lose track of whether a std::optional holds a small_vector, and of where a vector starts.
    add_compile_options(-Wno-maybe-uninitialized -Wno-free-nonheap-object)
  endif()
  # It takes the sources in a unity batch for headers, and warns of their private types.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
  # It blames us for a deprecated function that libstdc++ 12's stable_sort calls.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC spills AVX registers with aligned moves, though on Windows it aligns the stack to only 16 bytes.
  add_compile_options(-Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
endif()
if(WIN32)
  # A program finds a DLL in its own folder.
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
if(RUSHLIGHT_WERROR)
  add_compile_options(-Werror)
endif()
if(RUSHLIGHT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(RUSHLIGHT_SANITIZE OR RUSHLIGHT_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(RUSHLIGHT_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

# Parsing the same headers is most of a small file's cost, so neighbours in a folder are compiled together. Batches
# never span folders, so a new file disturbs only its own. Private names must differ within a folder.
function(rushlight_batch_sources target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    list(LENGTH in_${folder} before)
    list(APPEND in_${folder} ${source})
    math(EXPR batch "${before} / 8")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RUSHLIGHT_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()
