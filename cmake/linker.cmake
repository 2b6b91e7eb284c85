# What we ask of the linker, in the words of each system's.

# Drops the code that nothing calls, and exports nothing of the archives that are linked in.
if(APPLE)
  set(rushlight_lean_link LINKER:-dead_strip)
else()
  set(rushlight_lean_link LINKER:--exclude-libs,ALL LINKER:--gc-sections)
endif()

# The compiler's thread may still be on its way out when a host unloads a plug-in. A DLL pins itself, and macOS
# unloads no library that has thread-local variables.
set(rushlight_stay_loaded "")
if(RUSHLIGHT_IS_ELF)
  set(rushlight_stay_loaded -Wl,-z,nodelete)
endif()

# Sets `result` to the patterns after `global:` in a version script.
function(rushlight_exported_patterns result script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(READ ${script} text)
  string(REGEX REPLACE ".*global:(.*)local:.*" "\\1" text "${text}")
  string(REGEX MATCHALL "[^ ;\r\n]+" patterns "${text}")
  set(${result} ${patterns} PARENT_SCOPE)
endfunction()

# Has a shared library export only what a version script names. Not for a DLL, which exports what its headers mark.
function(rushlight_limit_exports target script)
  if(APPLE)
    rushlight_exported_patterns(patterns ${script})
    list(JOIN patterns "\n_" lines)
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.exports)
    file(CONFIGURE OUTPUT ${script} CONTENT "_${lines}\n")
    target_link_options(${target} PRIVATE LINKER:-exported_symbols_list,${script})
  else()
    target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:-Bsymbolic-functions)
  endif()
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script})
endfunction()

# Writes a module-definition file with the functions of a C header. It makes a DLL export them, and from it any
# Windows toolchain makes an import library of its own.
function(rushlight_module_definition file header)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(REGEX MATCHALL "\n[a-z][^\n(]*[ *]rushlight_[a-z0-9_]+\\(" functions "${text}")
  list(TRANSFORM functions REPLACE ".*[ *](rushlight_[a-z0-9_]+)\\($" "\\1")
  list(JOIN functions "\n" lines)
  file(CONFIGURE OUTPUT ${file} CONTENT "LIBRARY rushlight.dll\nEXPORTS\n${lines}\n")
endfunction()

# cmake/sealed_library.cmake needs GNU's ld and objcopy. Older versions cannot make a "unique" symbol local.
set(rushlight_can_seal OFF)
if(RUSHLIGHT_IS_ELF AND CMAKE_OBJCOPY)
  execute_process(COMMAND ${CMAKE_OBJCOPY} --version OUTPUT_VARIABLE version ERROR_QUIET)
  if(version MATCHES "^GNU objcopy [^\n]* ([0-9]+\\.[0-9]+)[^ \n]*\n")
    if(CMAKE_MATCH_1 VERSION_GREATER_EQUAL 2.40)
      set(rushlight_can_seal ON)
    endif()
  endif()
endif()
