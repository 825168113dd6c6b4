xjitc_folder_library(xjitc_cli precompiled_program xjitc_compiler)

add_executable(xjitc main.cc)
add_executable(xjitc::xjitc ALIAS xjitc)
target_link_libraries(xjitc PRIVATE xjitc_cli)
# A wheel keeps libraries beside it. Unlike a RUNPATH, an RPATH also serves those that they load.
target_link_options(xjitc PRIVATE LINKER:--disable-new-dtags)
set_target_properties(xjitc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  BUILD_RPATH "$ORIGIN/xjitc.libs" INSTALL_RPATH_USE_LINK_PATH ON)

find_package(CLI11 REQUIRED)
target_link_libraries(xjitc_cli PRIVATE CLI11::CLI11)
target_compile_definitions(xjitc_cli PRIVATE XJITC_VERSION="${PROJECT_VERSION}")
