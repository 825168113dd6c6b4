file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(linalg_test ${sources})
target_link_libraries(linalg_test PRIVATE xjitc_test_support GTest::gtest_main)
add_test(NAME linalg COMMAND linalg_test)
