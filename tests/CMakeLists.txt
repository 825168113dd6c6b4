find_package(GTest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(xjitc_test_support STATIC ${support_sources})
target_link_libraries(xjitc_test_support PUBLIC xjitc_cli GTest::gmock GTest::gtest)
target_compile_definitions(xjitc_test_support PUBLIC
  XJITC_SOURCE_DIR="${PROJECT_SOURCE_DIR}" XJITC_BINARY_DIR="${PROJECT_BINARY_DIR}")
# Tests spend their time in the libraries, so optimizing them would only slow the build.
target_compile_options(xjitc_test_support PUBLIC ${XJITC_TEST_WARNINGS} -O0)
target_precompile_headers(xjitc_test_support PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled_tests.h)

# A folder with a CMakeLists.txt builds itself. In any other, the files named *_test.cc make one
# program, FOLDER_test.
file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
foreach(folder IN LISTS folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cc)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  elseif(sources)
    add_executable(${folder}_test ${sources})
    target_link_libraries(${folder}_test PRIVATE xjitc_test_support GTest::gtest_main)
    target_precompile_headers(${folder}_test REUSE_FROM xjitc_test_support)
    add_test(NAME ${folder} COMMAND ${folder}_test)
  endif()
endforeach()

add_test(NAME math_sweep
  COMMAND emit_test --gtest_also_run_disabled_tests --gtest_filter=*DenseSweep)
set_tests_properties(math_sweep PROPERTIES LABELS "slow;sweep")
