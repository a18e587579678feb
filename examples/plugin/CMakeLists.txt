cmake_minimum_required(VERSION 3.21)
project(weir_example_plugin LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(weir REQUIRED)

add_library(example_plugin MODULE plugin.cc snake.cc sparse.cc)
target_link_libraries(example_plugin PRIVATE weir::plugin)
