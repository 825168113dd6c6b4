# The GPU back end and runtime, on the stand-in driver.

if(NOT TARGET fake_cuda OR NOT TARGET fake_cublas_lt_13)
  add_test(NAME gpu COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/no_toolkit.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

cmake_path(GET XJITC_NVCC PARENT_PATH toolkit_bin)
find_program(XJITC_PTXAS ptxas HINTS ${toolkit_bin} REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(gpu_test ${sources})
target_link_libraries(gpu_test PRIVATE xjitc_test_support fake_cuda GTest::gtest_main)
target_compile_definitions(gpu_test PRIVATE XJITC_PROGRAM="$<TARGET_FILE:xjitc>"
  XJITC_PTXAS="${XJITC_PTXAS}"
  FAKE_CUDA_FOLDER="$<TARGET_FILE_DIR:fake_cuda>")
target_precompile_headers(gpu_test REUSE_FROM xjitc_test_support)
add_dependencies(gpu_test xjitc fake_cublas_lt_12 fake_cublas_lt_13)
add_test(NAME gpu COMMAND gpu_test)
