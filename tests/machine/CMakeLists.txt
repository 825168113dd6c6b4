# What the compiler and the runtime make of the machine: its CPUs, their features and threads.

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(machine_test ${sources})
target_link_libraries(machine_test PRIVATE xjitc_test_support xjitc_rt GTest::gtest_main)
target_precompile_headers(machine_test REUSE_FROM xjitc_test_support)
add_test(NAME machine COMMAND machine_test)
