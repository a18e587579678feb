weir_add_test_library(weir_released_files files.cc)
target_compile_definitions(weir_released_files PRIVATE
  WEIR_RELEASED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

weir_add_test(weir_released_tests
  SOURCES *_test.cc
  LIBRARIES weir_released_files nlohmann_json::nlohmann_json GTest::gtest_main)
