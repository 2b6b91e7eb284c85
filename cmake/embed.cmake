# Copies text files into a C++ source, so that the library needs none of them at run time.

# Adds to `target` the function `std::span<const EmbeddedFile> <name>()`, which lists the remaining arguments' files.
function(rushlight_embed target name)
  set(source ${PROJECT_BINARY_DIR}/embedded/${name}.cpp)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DSOURCE=${source} "-DFILES=${ARGN}" -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding ${name}" VERBATIM)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  set(entries "")
  foreach(path IN LISTS FILES)
    file(READ ${path} text)
    get_filename_component(file ${path} NAME)
    string(APPEND entries "{\"${file}\"sv, R\"embedded(${text})embedded\"sv},\n")
  endforeach()
  file(WRITE ${SOURCE} "#include \"runtime/support/embedded_file.h\"
namespace rushlight::core {
std::span<const EmbeddedFile> ${NAME}() {
using namespace std::string_view_literals;
static constexpr EmbeddedFile files[] = {
${entries}};
return files;
}
}
")
endif()
