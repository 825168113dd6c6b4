# The wheel: the package's native module, and the compiler with the libraries that it loads.

cmake_minimum_required(VERSION 3.25)
set(XJITC_PREBUILT "" CACHE FILEPATH "An xjitc to pack, in place of building one")

# The compiler that goes with LLVM builds xjitc fastest.
find_program(clang clang++-22)
if(clang AND NOT DEFINED ENV{CXX} AND NOT CMAKE_CXX_COMPILER)
  set(CMAKE_CXX_COMPILER ${clang})
endif()
project(xjitc_wheel LANGUAGES CXX)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_native STABLE_ABI NOMINSIZE module.cc)
target_compile_features(_native PRIVATE cxx_std_20)
target_include_directories(_native PRIVATE ..)
install(TARGETS _native DESTINATION xjitc COMPONENT wheel)
install(FILES xjitc_export.py DESTINATION . COMPONENT wheel)

if(XJITC_PREBUILT)
  set(compiler ${XJITC_PREBUILT})
else()
  add_subdirectory(.. compiler EXCLUDE_FROM_ALL)
  add_dependencies(_native xjitc)
  set(compiler $<TARGET_FILE:xjitc>)
endif()
install(PROGRAMS ${compiler} DESTINATION xjitc/bin COMPONENT wheel)
install(CODE "set(compiler \"${compiler}\")\nset(strip \"${CMAKE_STRIP}\")" COMPONENT wheel)
install(SCRIPT bundle_libraries.cmake COMPONENT wheel)
