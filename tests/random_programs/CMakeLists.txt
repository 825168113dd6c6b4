find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(random_programs ${sources})
target_link_libraries(random_programs PRIVATE xjitc_cli CLI11::CLI11)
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
add_test(NAME random_programs COMMAND random_programs --target ${targets} --count 150)
add_test(NAME random_kernels COMMAND random_programs --target ${targets} --kernels --count 200)
add_test(NAME random_programs_long
  COMMAND random_programs --target ${targets} --seed 150 --count 1000)
set_tests_properties(random_programs_long PROPERTIES LABELS slow)
set_tests_properties(regressions random_programs random_kernels random_programs_long
  PROPERTIES ENVIRONMENT "${environment}")
