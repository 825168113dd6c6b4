add_executable(compile_in_memory compile_in_memory.cc)
target_link_libraries(compile_in_memory PRIVATE xjitc::compiler)

add_test(NAME library_example COMMAND compile_in_memory)
set_tests_properties(library_example PROPERTIES PASS_REGULAR_EXPRESSION "^1 4 9\n$")
