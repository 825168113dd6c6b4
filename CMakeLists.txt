cmake_minimum_required(VERSION 3.25)
project(xjitc VERSION 0.1.0 DESCRIPTION "An ahead-of-time compiler for XLA's HLO" LANGUAGES C CXX)

option(XJITC_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(XJITC_CROSS_RUNTIME "Also build the runtime for AArch64, if its compiler is installed" OFF)
option(XJITC_WERROR "Treat warnings in the source as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(absl REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

include(cmake/library.cmake)

add_subdirectory(runtime_stub)
add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(cli)

if(XJITC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
