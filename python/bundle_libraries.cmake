# Copies what `compiler` loads, but for the system's own libraries, to where it looks first.

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${compiler} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^(ld-linux.*|libc|libm|libgcc_s|libstdc\\+\\+|libz)\\.so")
set(folder ${CMAKE_INSTALL_PREFIX}/xjitc/bin)
file(MAKE_DIRECTORY ${folder}/xjitc.libs)
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${folder}/xjitc.libs/${name})
endforeach()
execute_process(COMMAND ${strip} ${folder}/xjitc COMMAND_ERROR_IS_FATAL ANY)
