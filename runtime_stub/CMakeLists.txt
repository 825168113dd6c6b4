# The runtime that compiled programs link. A program takes only the archive members that it needs.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/runtime_stub/mpi/")
if(sources)
  add_library(xjitc_rt STATIC ${sources})
  target_include_directories(xjitc_rt PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(xjitc_rt PRIVATE ${XJITC_WARNINGS} -O2 -fPIC -fvisibility=hidden
    -fno-exceptions -fno-rtti -fno-threadsafe-statics -ffunction-sections -fdata-sections)
endif()
