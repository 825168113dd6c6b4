# The runtime that compiled programs link. A program takes only the archive members that it needs.
#
# It ends up in users' programs, so the flags of the compiler's own build, such as sanitizers, do
# not apply to it. XJITC_RUNTIME_FILES lists what the compiler carries, as NAME=PATH.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
file(GLOB_RECURSE carried CONFIGURE_DEPENDS *.cc *.h *.def)
list(FILTER sources EXCLUDE REGEX "/runtime_stub/mpi/")
list(TRANSFORM carried REPLACE "^.*/(runtime_stub/.*)$" "\\1=\\0")

string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(CMAKE_CXX_FLAGS "")
set(CMAKE_CXX_FLAGS_${build_type} "")
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

set(flags ${XJITC_WARNINGS} -O2 -fPIC -fvisibility=hidden -fno-exceptions -fno-rtti
  -fno-threadsafe-statics -fno-math-errno -ffp-contract=fast -ffunction-sections -fdata-sections)

add_library(xjitc_rt STATIC ${sources})
target_include_directories(xjitc_rt PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(xjitc_rt PRIVATE ${flags})
set_target_properties(xjitc_rt PROPERTIES UNITY_BUILD OFF)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  target_compile_options(xjitc_rt PRIVATE -mno-outline-atomics)
endif()
list(APPEND carried "${CMAKE_SYSTEM_PROCESSOR}-linux-gnu.a=$<TARGET_FILE:xjitc_rt>")

# The optional transport between processes: one object, which a program links by choice.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_library(xjitc_mpi OBJECT mpi/transport.cc)
  target_include_directories(xjitc_mpi PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(xjitc_mpi SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
  target_compile_options(xjitc_mpi PRIVATE ${flags})
  add_dependencies(xjitc_rt xjitc_mpi)
  list(APPEND carried "${CMAKE_SYSTEM_PROCESSOR}-linux-gnu.mpi.o=$<TARGET_OBJECTS:xjitc_mpi>")
endif()

# The same for AArch64, where Debian's cross compiler is installed.
find_program(XJITC_AARCH64_CXX aarch64-linux-gnu-g++)
if(XJITC_CROSS_RUNTIME AND XJITC_AARCH64_CXX AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/aarch64)
  file(MAKE_DIRECTORY ${folder})
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    string(REPLACE "/" "_" object "${name}.o")
    add_custom_command(OUTPUT ${folder}/${object} DEPENDS ${source} DEPFILE ${folder}/${object}.d
      COMMAND ${XJITC_AARCH64_CXX} -std=c++20 ${flags} -mno-outline-atomics -I${PROJECT_SOURCE_DIR}
        -MD -MF ${folder}/${object}.d -c ${source} -o ${folder}/${object}
      COMMENT "Building ${name} for AArch64" VERBATIM)
    list(APPEND objects ${folder}/${object})
  endforeach()
  add_library(xjitc_rt_aarch64 STATIC ${objects})
  set_target_properties(xjitc_rt_aarch64 PROPERTIES LINKER_LANGUAGE CXX)
  list(APPEND carried "aarch64-linux-gnu.a=$<TARGET_FILE:xjitc_rt_aarch64>")
endif()

set(XJITC_RUNTIME_FILES ${carried} PARENT_SCOPE)
