# Builds the examples against an installed Weir:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.21)
project(weir_examples LANGUAGES CXX)

find_package(weir REQUIRED)

foreach(example run_model train_model)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE weir::weir)
endforeach()
