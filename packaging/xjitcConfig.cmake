# find_package(xjitc) gives the compiler, as the target xjitc::xjitc, and its rules.

include(${CMAKE_CURRENT_LIST_DIR}/xjitcTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/rules/xjitc.cmake)
