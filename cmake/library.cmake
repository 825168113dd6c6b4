# What all of the compiler's own targets share.

add_library(xjitc_base INTERFACE)
target_include_directories(xjitc_base INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
target_include_directories(xjitc_base SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
# LLVM is linked statically: loading its shared library takes longer than a cache hit does.
llvm_map_components_to_libnames(llvm_libraries
  AArch64CodeGen NVPTXCodeGen OrcJIT Passes X86CodeGen)
target_link_options(xjitc_base INTERFACE LINKER:--as-needed,--gc-sections)
target_link_libraries(xjitc_base INTERFACE
  ${llvm_libraries} Threads::Threads nlohmann_json::nlohmann_json
  absl::flat_hash_map absl::flat_hash_set absl::statusor absl::str_format absl::strings)

if(XJITC_SANITIZERS)
  target_compile_options(xjitc_base INTERFACE
    -fsanitize=${XJITC_SANITIZERS} -fno-sanitize-recover=all)
  target_link_options(xjitc_base INTERFACE -fsanitize=${XJITC_SANITIZERS})
endif()

set(XJITC_WARNINGS -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)
set(XJITC_TEST_WARNINGS ${XJITC_WARNINGS})
if(XJITC_WERROR)
  # libstdc++ 12's own std::stable_sort calls a function that it deprecates.
  list(APPEND XJITC_WARNINGS -Werror -Wno-error=deprecated-declarations)
endif()

# Parsing headers is most of what a small file costs, so the folders share precompiled ones. Those
# must outlive a package upgrade that only changes the dates of files.
target_compile_options(xjitc_base INTERFACE
  $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fpch-validate-input-files-content>)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cc CONTENT "")
foreach(header precompiled_base precompiled_program)
  add_library(xjitc_${header} OBJECT ${PROJECT_BINARY_DIR}/empty.cc)
  target_link_libraries(xjitc_${header} PRIVATE xjitc_base)
  target_precompile_headers(xjitc_${header} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/${header}.h)
endforeach()

# xjitc_folder_library(NAME HEADER DEPENDENCY...) makes a library of all the sources under this
# folder. HEADER is one of the precompiled ones.
function(xjitc_folder_library name header)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC xjitc_base ${ARGN})
  target_compile_options(${name} PRIVATE ${XJITC_WARNINGS})
  target_precompile_headers(${name} REUSE_FROM xjitc_${header})
endfunction()
