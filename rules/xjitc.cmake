# CMake's rules for xjitc. find_package(xjitc) and FetchContent both define them.
#
#   xjitc_add_library(<target> <program> [NAME <name>] [OPTIONS <flag>...])
#
# A static library with the header NAME.h. NAME defaults to the target's. With WEIGHTS, the target's
# property XJITC_WEIGHTS is the path of NAME.weights.
#
#   xjitc_add_golden_test(<test> {LIBRARY <target> | <program>} [CALL <entry>] [INPUTS <file>...]
#                         EXPECT <file> [OPTIONS <flag>...])
#
# A CTest test that runs the program and compares its results with those in EXPECT. <program> is
#
#   {HLO <file>... | ENTRIES <name>=<file>...} [CONFIG <file>] [BIND <file>] [WEIGHTS <file>]
#   [DIMS <name>=<size or range>...]

include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

# Parses the calling function's arguments. Sets `files` to the program's files, and `program` to the
# flags that name them.
macro(_xjitc_parse function single_keywords multiple_keywords)
  cmake_parse_arguments(PARSE_ARGV 1 arg ""
    "CONFIG;BIND;WEIGHTS;${single_keywords}" "HLO;ENTRIES;DIMS;OPTIONS;${multiple_keywords}")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${function} does not understand: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT arg_HLO AND NOT arg_ENTRIES AND NOT arg_LIBRARY)
    message(FATAL_ERROR "${function} needs HLO <file>, or ENTRIES <name>=<file>")
  endif()
  set(files "")
  set(program "")
  _xjitc_add_files("" ${arg_HLO})
  _xjitc_add_files(--config ${arg_CONFIG})
  _xjitc_add_files(--bind ${arg_BIND})
  _xjitc_add_files(--weights ${arg_WEIGHTS})
  _xjitc_add_entries(${arg_ENTRIES})
  list(TRANSFORM arg_DIMS PREPEND --dim=)
  list(APPEND program ${arg_DIMS})
endmacro()

function(_xjitc_add_entries)
  foreach(entry IN LISTS ARGN)
    if(NOT entry MATCHES "^([^=]+)=(.+)$")
      message(FATAL_ERROR "ENTRIES takes <name>=<file>, not ${entry}")
    endif()
    cmake_path(ABSOLUTE_PATH CMAKE_MATCH_2 OUTPUT_VARIABLE file)
    list(APPEND files ${file})
    list(APPEND program --entry ${CMAKE_MATCH_1}=${file})
  endforeach()
  set(files ${files} PARENT_SCOPE)
  set(program ${program} PARENT_SCOPE)
endfunction()

function(_xjitc_add_files flag)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    list(APPEND files ${file})
    list(APPEND program ${flag} ${file})
  endforeach()
  set(files ${files} PARENT_SCOPE)
  set(program ${program} PARENT_SCOPE)
endfunction()

function(xjitc_add_library target)
  _xjitc_parse(xjitc_add_library "NAME" "")
  if(NOT arg_NAME)
    string(MAKE_C_IDENTIFIER ${target} arg_NAME)
  endif()
  list(APPEND program ${arg_OPTIONS})
  set(cross_flags "")
  if(CMAKE_CROSSCOMPILING AND NOT "--target" IN_LIST program)
    set(cross_flags --target ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.xjitc)
  set(archive ${folder}/lib${arg_NAME}.a)
  set(headers ${folder}/${arg_NAME}.h ${folder}/xjitc.h)
  set(weights "")
  if(arg_WEIGHTS)
    set(weights ${folder}/${arg_NAME}.weights)
  endif()
  # The output is relative, since CMake cannot read a depfile whose target has an `=` in it.
  add_custom_command(OUTPUT ${archive} ${headers} ${folder}/${arg_NAME}.json ${weights}
    COMMAND xjitc::xjitc compile ${program} ${cross_flags} --name ${arg_NAME} --emit static
      -o ${target}.xjitc --depfile ${folder}/${arg_NAME}.d
    DEPENDS xjitc::xjitc ${files}
    DEPFILE ${folder}/${arg_NAME}.d
    COMMENT "Compiling HLO for ${target}" VERBATIM)

  # CMake cannot know how many objects a group has. So it archives a placeholder, and xjitc's own
  # archive then takes its place, which leaves a target that links and installs like any other.
  add_library(${target} STATIC ${archive} ${headers})
  set_source_files_properties(${archive} PROPERTIES EXTERNAL_OBJECT ON)
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy ${archive} $<TARGET_FILE:${target}> VERBATIM)
  set(language CXX)
  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  endif()
  set_target_properties(${target} PROPERTIES
    LINKER_LANGUAGE ${language} PUBLIC_HEADER "${headers}" XJITC_PROGRAM "${program}"
    XJITC_WEIGHTS "${weights}")
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${folder}>)

  # Only a few programs call LAPACK, which shows when they are compiled.
  find_library(XJITC_LAPACK_LIBRARY lapack)
  if(XJITC_LAPACK_LIBRARY)
    target_link_libraries(${target} INTERFACE
      "-Wl,--push-state,--as-needed,${XJITC_LAPACK_LIBRARY},--pop-state")
  endif()
  target_link_libraries(${target} INTERFACE m pthread dl)
endfunction()

function(xjitc_add_golden_test test)
  _xjitc_parse(xjitc_add_golden_test "LIBRARY;CALL;EXPECT" "INPUTS")
  if(NOT arg_EXPECT)
    message(FATAL_ERROR "xjitc_add_golden_test needs EXPECT <file>")
  endif()
  if(arg_LIBRARY)
    get_target_property(library_program ${arg_LIBRARY} XJITC_PROGRAM)
    list(PREPEND program ${library_program})
  endif()
  if(DEFINED arg_CALL)
    list(APPEND program --call ${arg_CALL})
  endif()
  _xjitc_add_files(--inputs ${arg_INPUTS})
  _xjitc_add_files(--expect ${arg_EXPECT})
  add_test(NAME ${test} COMMAND xjitc::xjitc run ${program} ${arg_OPTIONS})
endfunction()

cmake_policy(POP)
