cmake_minimum_required(VERSION 3.25)
project(predict C)
find_package(xjitc REQUIRED)

xjitc_add_library(model HLO model.hlo CONFIG devices.json)
add_executable(predict main.c)
target_link_libraries(predict PRIVATE model)

enable_testing()
xjitc_add_golden_test(golden LIBRARY model INPUTS model.in.npz EXPECT model.want.npz)
