# For lint.sh, which alone needs Clang's headers.
add_library(tidy_scope MODULE EXCLUDE_FROM_ALL tidy_scope.cc)
target_include_directories(tidy_scope SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(tidy_scope PRIVATE ${XJITC_WARNINGS})
