find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(random_programs ${sources})
target_link_libraries(random_programs PRIVATE xjitc_cli CLI11::CLI11)
target_compile_options(random_programs PRIVATE ${XJITC_WARNINGS})
