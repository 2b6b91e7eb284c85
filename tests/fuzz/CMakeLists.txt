set(targets exported ir npy pickle script)

add_library(fuzz_support STATIC exercise.cpp)
target_link_libraries(fuzz_support PUBLIC rushlight_core)

foreach(name IN LISTS targets)
  if(RUSHLIGHT_FUZZ)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    # Without libFuzzer there is no main function. Compiling them keeps them up to date.
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
endforeach()
