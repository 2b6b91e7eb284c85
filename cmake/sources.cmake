# The pinned sources of other projects. As a script, this fetches them all, for a machine without a network:
#   cmake -DRUSHLIGHT_SOURCES=DIR -P cmake/sources.cmake
cmake_policy(VERSION 3.22)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW) # Unpacked files get the present time.
endif()
include(FetchContent)

# UPSTREAM holds FetchContent's options. DEBIAN names Debian 12's source package of the same version, and its hash.
macro(rushlight_pin name)
  list(APPEND rushlight_pinned ${name})
  cmake_parse_arguments(rushlight_pin_${name} "" "VERSION" "UPSTREAM;DEBIAN" ${ARGN})
endmacro()

rushlight_pin(asmjit VERSION 5b5b0b3
  UPSTREAM GIT_REPOSITORY https://github.com/asmjit/asmjit.git GIT_TAG 5b5b0b38775938df4d3779604ff1db60b9a9dcbf
  DEBIAN asmjit c05b9b913f3be6f22d1452cfa6a7f87372090242cc9526685d02880277b7641f)
rushlight_pin(boost VERSION 1.74.0
  UPSTREAM URL https://archives.boost.io/release/1.74.0/source/boost_1_74_0.tar.bz2
           URL_HASH SHA256=83bfc1507731a0906e387fc28b7ef5417d591429e51e788417fe9ff025e116b1
  DEBIAN boost1.74 192f5df504d282cb81288f88232d8af45b64a9ab531e1c7cf8ae955f16f6bb28)
rushlight_pin(cli11 VERSION 2.1.2
  UPSTREAM URL https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz
           URL_HASH SHA256=26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb
  DEBIAN cli11 8143d20b688e98ccce8e24562d3b68e5f47c12e896c42c7ca8553dbde5bed55d)
rushlight_pin(fmt VERSION 9.1.0
  UPSTREAM URL https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz
           URL_HASH SHA256=5dea48d1fcddc3ec571ce2058e13910a0d4a6bab4cc09a809d8b1dd1c88ae6f2
  DEBIAN fmtlib 84ce1c2d0be3a9863935137969dcec6970125caac032f82474640bfc81463583)
rushlight_pin(googletest VERSION 1.12.1
  UPSTREAM URL https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz
           URL_HASH SHA256=81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2
  DEBIAN googletest 81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2)
rushlight_pin(json VERSION 3.11.2
  UPSTREAM URL https://github.com/nlohmann/json/archive/refs/tags/v3.11.2.tar.gz
           URL_HASH SHA256=d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273
  DEBIAN nlohmann-json3 d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273)
rushlight_pin(random123 VERSION 1.14.0
  UPSTREAM GIT_REPOSITORY https://github.com/DEShawResearch/random123.git
           GIT_TAG 726a093cd9a73f3ec3c8d7a70ff10ed8efec8d13
  DEBIAN librandom123 0ed9bf1de7732303f35529ff9b42b0ab84e1fbeaad8ba97768440d8e2b109e87)
rushlight_pin(zlib VERSION 1.2.13
  UPSTREAM URL https://github.com/madler/zlib/archive/refs/tags/v1.2.13.tar.gz
           URL_HASH SHA256=1525952a0a567581792613a9723333d7f8cc20b87a81f920fb8bc7e3f2251428
  DEBIAN zlib 71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1)

if(DEFINED ENV{RUSHLIGHT_SOURCES})
  set(default_sources $ENV{RUSHLIGHT_SOURCES})
else()
  set(default_sources ${CMAKE_CURRENT_BINARY_DIR}/sources)
endif()
set(RUSHLIGHT_SOURCES ${default_sources} CACHE PATH "Where other projects' sources are, or are fetched to")
get_filename_component(RUSHLIGHT_SOURCES ${RUSHLIGHT_SOURCES} ABSOLUTE)

# Sets `result` to the tarball of a source package, if apt is set up for Debian 12 and can get it. That serves machines
# that reach only a mirror. apt keeps its state in `scratch`, so this needs no root and no deb-src lines.
function(rushlight_download_from_debian result package scratch)
  set(${result} "" PARENT_SCOPE)
  find_program(apt_get apt-get NO_CACHE NO_CMAKE_FIND_ROOT_PATH NO_CMAKE_SYSTEM_PATH)
  if(NOT apt_get)
    return()
  endif()
  execute_process(COMMAND ${apt_get} indextargets --no-release-info --format "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"
                  OUTPUT_VARIABLE mirrors ERROR_QUIET)
  string(REGEX MATCHALL "deb-src [^ ]+ bookworm main\n" mirrors "${mirrors}")
  if(NOT mirrors)
    return()
  endif()
  list(REMOVE_DUPLICATES mirrors)
  file(WRITE ${scratch}/sources.list ${mirrors})
  file(MAKE_DIRECTORY ${scratch}/lists/partial ${scratch}/parts)
  set(apt ${apt_get} -qq -o Dir::Etc::SourceList=${scratch}/sources.list -o Dir::Etc::SourceParts=${scratch}/parts
          -o Dir::State::Lists=${scratch}/lists -o Dir::Cache=${scratch} -o Acquire::Retries=3)
  execute_process(COMMAND ${apt} update OUTPUT_QUIET ERROR_VARIABLE listing_errors)
  execute_process(COMMAND ${apt} source --download-only --tar-only ${package} WORKING_DIRECTORY ${scratch}
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE errors)
  if(status EQUAL 0)
    file(GLOB tarball ${scratch}/${package}_*.orig.tar.*)
    set(${result} ${tarball} PARENT_SCOPE)
  else()
    message(STATUS "apt cannot get the source of ${package}:\n${listing_errors}${errors}")
  endif()
endfunction()

# Sets <name>_source to the folder of a pinned project, which is fetched unless it is there.
function(rushlight_source name)
  set(folder ${RUSHLIGHT_SOURCES}/${name}-${rushlight_pin_${name}_VERSION})
  set(${name}_source ${folder} PARENT_SCOPE)
  if(NOT EXISTS ${folder})
    file(LOCK ${RUSHLIGHT_SOURCES} DIRECTORY GUARD FUNCTION) # Several builds may share it.
  endif()
  if(EXISTS ${folder})
    return()
  endif()
  message(STATUS "Fetching ${folder}; docs/install.md says how to build without a network")
  set(scratch ${folder}.part)
  file(REMOVE_RECURSE ${scratch})
  list(POP_FRONT rushlight_pin_${name}_DEBIAN package hash)
  rushlight_download_from_debian(tarball ${package} ${scratch})
  if(tarball)
    set(origin URL ${tarball} URL_HASH SHA256=${hash})
  else()
    set(origin ${rushlight_pin_${name}_UPSTREAM})
  endif()
  FetchContent_Populate(rushlight_${name} QUIET ${origin}
                        SOURCE_DIR ${scratch}/source BINARY_DIR ${scratch}/binary SUBBUILD_DIR ${scratch}/fetch)
  file(RENAME ${scratch}/source ${folder})
  file(REMOVE_RECURSE ${scratch})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(name IN LISTS rushlight_pinned)
    rushlight_source(${name})
  endforeach()
endif()
