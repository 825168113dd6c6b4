# A current protobuf needs its own package file, which Debian 12's lacks.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()

set(schema frontend/proto/hlo.proto)
add_custom_command(OUTPUT proto/hlo.pb.cc proto/hlo.pb.h
  COMMAND protobuf::protoc --cpp_out=${PROJECT_BINARY_DIR} ${schema}
  DEPENDS ${PROJECT_SOURCE_DIR}/${schema}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_library(xjitc_schema STATIC ${CMAKE_CURRENT_BINARY_DIR}/proto/hlo.pb.cc)
target_include_directories(xjitc_schema PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(xjitc_schema PUBLIC protobuf::libprotobuf)

find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)

xjitc_folder_library(xjitc_frontend precompiled_base xjitc_ir xjitc_schema)
target_include_directories(xjitc_frontend SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(xjitc_frontend PRIVATE zip)
