# The generator's own tests build nothing.
weir_add_test(weir_compiler_tests
  SOURCES generation_test.cc ../../support/models.cc
  LIBRARIES weir_internal fmt::fmt GTest::gmock GTest::gtest_main)

# Generated projects get this build's tools. They stay here, so that the next run builds little.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/project-tools.cmake CONTENT [[
set(CMAKE_C_COMPILER [==[@CMAKE_C_COMPILER@]==] CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER [==[@CMAKE_CXX_COMPILER@]==] CACHE FILEPATH "")
set(CMAKE_GENERATOR [==[@CMAKE_GENERATOR@]==] CACHE INTERNAL "")
set(CMAKE_MAKE_PROGRAM [==[@CMAKE_MAKE_PROGRAM@]==] CACHE FILEPATH "")
set(CMAKE_EXE_LINKER_FLAGS [==[@CMAKE_EXE_LINKER_FLAGS@]==] CACHE STRING "")
set(CMAKE_SHARED_LINKER_FLAGS [==[@CMAKE_SHARED_LINKER_FLAGS@]==] CACHE STRING "")
]] @ONLY)
weir_add_test_library(weir_project_testing built_project.cc ../../support/models.cc)
target_compile_definitions(weir_project_testing PRIVATE
  WEIR_CMAKE="${CMAKE_COMMAND}" WEIR_PROJECTS="${CMAKE_CURRENT_BINARY_DIR}"
  WEIR_PROJECT_TOOLS="${PROJECT_BINARY_DIR}/project-tools.cmake")

weir_add_test(weir_compiled_application_tests SOURCES application_test.cc
  LIBRARIES weir_project_testing GTest::gtest_main)
weir_add_test(weir_compiled_kernel_tests SOURCES kernels_test.cc
  LIBRARIES weir_project_testing weir_op_cases weir_random_graphs GTest::gtest_main)
# These take longest, so they start first.
set_tests_properties(weir_compiled_application_tests weir_compiled_kernel_tests
  PROPERTIES COST 1000 TIMEOUT 3000)
