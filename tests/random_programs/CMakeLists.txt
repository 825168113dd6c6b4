find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(random_programs ${sources})
target_link_libraries(random_programs PRIVATE xjitc_compiler CLI11::CLI11)
target_precompile_headers(random_programs REUSE_FROM xjitc_precompiled_program)
target_compile_options(random_programs PRIVATE ${XJITC_TEST_WARNINGS})

# Every x86-64 machine can run the baseline's narrow vectors, beside its own.
set(targets native)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND targets x86-64)
  file(STRINGS /proc/cpuinfo has_avx2 REGEX " avx2 " LIMIT_COUNT 1)
  if(has_avx2)
    list(APPEND targets x86-64-v3)
  endif()
endif()
if(TARGET fake_cuda)
  list(APPEND targets gpu)
  set(environment LD_LIBRARY_PATH=$<TARGET_FILE_DIR:fake_cuda>)
endif()
list(JOIN targets , targets)

file(GLOB regressions CONFIGURE_DEPENDS regressions/*.hlo)
add_test(NAME regressions COMMAND random_programs --target ${targets} ${regressions})
# With the arguments of this seed, these give results that are right, but that few samples reach.
file(GLOB rare_outcomes CONFIGURE_DEPENDS rare_outcomes/*.hlo)
add_test(NAME rare_outcomes COMMAND random_programs --seed 12456029 ${rare_outcomes})
add_test(NAME random_programs COMMAND random_programs --target ${targets} --count 150)
add_test(NAME random_kernels COMMAND random_programs --target ${targets} --kernels --count 200)
add_test(NAME judge_strength COMMAND random_programs --plant --elements 60 --count 900)
if(XJITC_SANITIZERS)
  add_test(NAME random_programs_short COMMAND random_programs --elements 300 --count 40)
endif()
add_test(NAME random_programs_long
  COMMAND random_programs --target ${targets} --seed 150 --count 1000)
set_tests_properties(judge_strength random_programs_long PROPERTIES LABELS "slow;sweep")
set_tests_properties(regressions random_programs random_kernels random_programs_long
  PROPERTIES ENVIRONMENT "${environment}")
