add_executable(golden_test golden_file.cc golden_test.cc)
target_link_libraries(golden_test PRIVATE xjitc_base GTest::gtest)
target_compile_definitions(golden_test PRIVATE
  XJITC_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests" XJITC_PROGRAM_DIR="$<TARGET_FILE_DIR:xjitc>")
add_dependencies(golden_test xjitc)
add_test(NAME golden COMMAND golden_test)
