# Each script is a test that uses xjitc as a user would. See common.bash. `make test` runs those in
# this folder, and CI also those in slow/. `ctest -L release` runs the rest, which take minutes each.

file(GLOB_RECURSE scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.sh)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "\\.sh$" "" name usage/${script})
  cmake_path(GET script PARENT_PATH label)
  add_test(NAME ${name}
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS "${label}")
endforeach()
