# With the preset `fuzz` these are libFuzzer programs, and a test replays each one's saved inputs. In
# any other build they are only compiled, so that they keep up with the code.

add_custom_target(fuzzers)

# xjitc_fuzzer(NAME LIBRARY [FOLDER...]): those folders of `tests/` hold further inputs.
function(xjitc_fuzzer name library)
  if(XJITC_SANITIZERS MATCHES "fuzzer")
    add_executable(${name} ${name}.cc)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_test(NAME ${name} COMMAND ${name} -runs=0 fuzz/saved/${name} ${ARGN}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  else()
    add_library(${name} OBJECT ${name}.cc)
  endif()
  target_link_libraries(${name} PRIVATE ${library})
  target_precompile_headers(${name} REUSE_FROM xjitc_precompiled_base)
  add_dependencies(fuzzers ${name})
endfunction()

xjitc_fuzzer(arrays_fuzzer xjitc_frontend)
xjitc_fuzzer(config_fuzzer xjitc_frontend)
xjitc_fuzzer(input_fuzzer xjitc_frontend frontend)
xjitc_fuzzer(stablehlo_fuzzer xjitc_frontend frontend/stablehlo)
xjitc_fuzzer(passes_fuzzer xjitc_passes kernels ops passes)
