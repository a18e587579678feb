cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 LANGUAGES C CXX)

option(WEIR_WITH_ONEDNN "Build the oneDNN kernels (needs oneDNN 3)" ON)
option(WEIR_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_WARNINGS_AS_ERRORS "Stop at a compiler warning" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_FUZZ "Instrument the library for libFuzzer, and build weir_fuzzer (needs Clang)" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

add_library(weir SHARED)
add_library(weir::weir ALIAS weir)
target_include_directories(weir PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(weir PUBLIC cxx_std_20)
target_link_libraries(weir PRIVATE weir_settings)

add_subdirectory(platform)
add_subdirectory(framework)
add_subdirectory(operators)
add_subdirectory(executor)
add_subdirectory(tools)

if(PROJECT_IS_TOP_LEVEL)
  include(GNUInstallDirs)
  set_target_properties(weir_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS weir weir_cli)
  install(DIRECTORY include/weir TYPE INCLUDE)
endif()

if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
