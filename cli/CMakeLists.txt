xjitc_folder_library(xjitc_cli xjitc_codegen)

add_executable(xjitc main.cc)
target_link_libraries(xjitc PRIVATE xjitc_cli)
set_target_properties(xjitc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(CLI11 REQUIRED)
target_link_libraries(xjitc_cli PRIVATE CLI11::CLI11)
target_compile_definitions(xjitc_cli PRIVATE XJITC_VERSION="${PROJECT_VERSION}")
