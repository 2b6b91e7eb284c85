find_package(Boost 1.74 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)

# Debian's libasmjit.a is not position-independent. Its one reference to `stderr` is all that keeps
# it out of a shared library, so that is sent to a hidden stand-in (cpu/asmjit_stderr.cpp).
find_library(ASMJIT_LIBRARY asmjit REQUIRED)
find_path(ASMJIT_INCLUDE_DIR asmjit/x86.h REQUIRED)
add_library(rushlight_asmjit INTERFACE)
target_include_directories(rushlight_asmjit SYSTEM INTERFACE ${ASMJIT_INCLUDE_DIR})
target_compile_definitions(rushlight_asmjit INTERFACE ASMJIT_STATIC)
target_link_libraries(rushlight_asmjit INTERFACE ${ASMJIT_LIBRARY})
target_link_options(rushlight_asmjit INTERFACE LINKER:--wrap=stderr LINKER:--undefined=__wrap_stderr)
