xjitc_folder_library(xjitc_compiler precompiled_program xjitc_passes xjitc_codegen)
add_library(xjitc::compiler ALIAS xjitc_compiler)
set_source_files_properties(cache_key.cc PROPERTIES
  COMPILE_DEFINITIONS XJITC_VERSION="${PROJECT_VERSION}")
set_source_files_properties(libraries.cc PROPERTIES
  COMPILE_DEFINITIONS XJITC_DEFAULT_LINKER="${LLVM_TOOLS_BINARY_DIR}/ld.lld")

list(TRANSFORM XJITC_RUNTIME_FILES REPLACE "^[^=]+=(.*)$" "\\1" OUTPUT_VARIABLE paths)
add_custom_command(OUTPUT embedded_runtime.cc
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded_runtime.cc "-DFILES=${XJITC_RUNTIME_FILES}"
    -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding the runtime" VERBATIM)
add_library(xjitc_embedded_runtime STATIC embedded_runtime.cc)
target_link_libraries(xjitc_embedded_runtime PRIVATE xjitc_base)
target_link_libraries(xjitc_compiler PRIVATE xjitc_embedded_runtime)
