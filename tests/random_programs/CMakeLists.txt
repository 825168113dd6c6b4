find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(random_programs ${sources})
target_link_libraries(random_programs PRIVATE xjitc_cli CLI11::CLI11)
target_compile_options(random_programs PRIVATE ${XJITC_TEST_WARNINGS})

# Every x86-64 machine can run the baseline's narrow vectors, beside its own.
set(targets native)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND targets x86-64)
endif()
if(TARGET fake_cuda)
  list(APPEND targets gpu)
  set(environment LD_LIBRARY_PATH=$<TARGET_FILE_DIR:fake_cuda>)
endif()
list(JOIN targets , targets)

file(GLOB regressions CONFIGURE_DEPENDS regressions/*.hlo)
add_test(NAME regressions COMMAND random_programs --target ${targets} ${regressions})
add_test(NAME random_programs COMMAND random_programs --target ${targets} --count 120)
set_tests_properties(regressions random_programs PROPERTIES ENVIRONMENT "${environment}")
