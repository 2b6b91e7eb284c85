# A static library that holds one object, linked beforehand, in which only the exported symbols are global.
# So it needs none of our other archives, and its asmjit and templates cannot meet those of the host.

# Follows what `item` links with. Appends archives to `archives`, and other libraries to `needed`.
function(rushlight_follow_links item)
  string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
  if(item IN_LIST seen OR item MATCHES "^::@")
    return()
  endif()
  list(APPEND seen "${item}")
  set(links "")
  if(TARGET "${item}")
    get_target_property(type ${item} TYPE)
    get_target_property(links ${item} INTERFACE_LINK_LIBRARIES)
    get_target_property(is_imported ${item} IMPORTED)
    list(FILTER links EXCLUDE REGEX "-NOTFOUND$")
    if(type STREQUAL "STATIC_LIBRARY")
      list(APPEND archives $<TARGET_FILE:${item}>)
    elseif(is_imported AND NOT type STREQUAL "INTERFACE_LIBRARY")
      get_target_property(file ${item} LOCATION)
      list(APPEND links ${file})
    endif()
  elseif(item MATCHES "\\.a$")
    list(APPEND archives ${item})
  elseif(item MATCHES "^[-/]")
    # A path stays one: by name, the linker might find another version in one of the host's folders.
    list(APPEND needed ${item})
  elseif(item MATCHES "^[A-Za-z0-9_+.-]+$")
    list(APPEND needed -l${item})
  endif()
  foreach(link IN LISTS links)
    rushlight_follow_links("${link}")
  endforeach()
  foreach(list seen archives needed)
    set(${list} "${${list}}" PARENT_SCOPE)
  endforeach()
endfunction()

# OBJECTS is an object library, and EXPORTS a version script.
function(rushlight_sealed_library name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "OBJECTS;EXPORTS" "")
  foreach(list seen archives needed)
    set(${list} "")
  endforeach()
  separate_arguments(always_linked UNIX_COMMAND "${CMAKE_CXX_STANDARD_LIBRARIES}")
  foreach(item ${given_OBJECTS} ${always_linked})
    rushlight_follow_links(${item})
  endforeach()

  rushlight_exported_patterns(kept ${given_EXPORTS})
  list(TRANSFORM kept PREPEND --keep-global-symbol=)

  set(object ${CMAKE_CURRENT_BINARY_DIR}/rushlight.o)
  set(parts $<TARGET_OBJECTS:${given_OBJECTS}>)
  add_custom_command(
    OUTPUT ${object}
    # A template that stayed in its section group would be dropped for the host's copy.
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${object}
            ${parts} --start-group ${archives} --end-group
    # GNU's "unique" symbols can be made local only once they are weak. objcopy refuses an empty list.
    COMMAND ${CMAKE_NM} --portability ${object} | sed -n -e "1i # unique" -e "s/ u .*//p" > unique_symbols.txt
    COMMAND ${CMAKE_OBJCOPY} --weaken-symbols=unique_symbols.txt ${object}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-hidden ${kept} ${object}
    DEPENDS ${given_OBJECTS} ${parts} ${archives} ${given_EXPORTS}
    COMMAND_EXPAND_LISTS VERBATIM)

  add_library(${name} STATIC ${object})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  # The compiler of a C or Fortran host does not bring the C++ runtime.
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime INCLUDE REGEX "\\+\\+|^m$")
  list(TRANSFORM runtime PREPEND -l)
  list(APPEND needed ${runtime})
  list(REMOVE_DUPLICATES needed)
  target_link_libraries(${name} INTERFACE ${needed})
endfunction()
