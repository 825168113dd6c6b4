# A stand-in for the CUDA driver and cuBLASLt. See README.md.

find_program(XJITC_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(NOT XJITC_NVCC)
  return()
endif()
file(REAL_PATH ${XJITC_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH toolkit_bin)
find_path(XJITC_CUDA_INCLUDE cuda.h HINTS ${toolkit_bin}/../include REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc ptx/*.cc)
list(FILTER sources EXCLUDE REGEX "(/blas|_test)\\.cc$")
add_library(fake_cuda SHARED ${sources})
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(fake_cuda PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(fake_cuda SYSTEM PUBLIC ${XJITC_CUDA_INCLUDE})
# It runs only where it is built, and each step is a loop over 32 lanes.
target_compile_options(fake_cuda PRIVATE ${XJITC_TEST_WARNINGS} -O2 -march=native -ffp-contract=off
  -fno-math-errno -fno-semantic-interposition)

if(EXISTS ${XJITC_CUDA_INCLUDE}/cublasLt.h)
  foreach(release 12 13)
    set(library fake_cublas_lt_${release})
    add_library(${library} SHARED blas.cc)
    set_target_properties(${library} PROPERTIES PREFIX "" OUTPUT_NAME libcublasLt SUFFIX .so.${release})
    target_link_libraries(${library} PRIVATE fake_cuda)
    target_compile_definitions(${library} PRIVATE RELEASE=${release})
    target_compile_options(${library} PRIVATE ${XJITC_TEST_WARNINGS} -O2)
  endforeach()
endif()

add_custom_command(OUTPUT kernels.ptx
  COMMAND ${XJITC_NVCC} -ptx -arch=sm_80 -o kernels.ptx ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu
  DEPENDS kernels.cu kernels.h)
add_executable(fake_cuda_test driver_test.cc kernels.ptx)
target_link_libraries(fake_cuda_test PRIVATE fake_cuda GTest::gmock GTest::gtest_main)
target_compile_definitions(fake_cuda_test PRIVATE
  KERNELS_PTX="${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx")
add_test(NAME fake_cuda COMMAND fake_cuda_test)
