function(weir_add_test_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE weir::plugin weir_settings)
endfunction()

file(GLOB example_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/plugin/*.cc)
weir_add_test_plugin(example_plugin ${example_sources})
weir_add_test_plugin(faulty_plugin faulty_plugin.cc)

# It links the library that users get, so a name that a plugin needs and that is hidden shows.
weir_add_test(weir_plugin_tests SOURCES *_test.cc LIBRARIES weir::weir GTest::gmock GTest::gtest_main)
target_compile_definitions(weir_plugin_tests PRIVATE
  WEIR_EXAMPLE_PLUGIN="$<TARGET_FILE:example_plugin>"
  WEIR_FAULTY_PLUGIN="$<TARGET_FILE:faulty_plugin>" WEIR_LIBRARY="$<TARGET_FILE:weir>")
add_dependencies(weir_plugin_tests example_plugin faulty_plugin)

if(WEIR_WITH_PYTHON)
  list(TRANSFORM WEIR_PLUGIN_HEADERS PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE headers)
  file(GLOB public_headers ${PROJECT_SOURCE_DIR}/include/weir/*.h)
  add_test(NAME exports
    COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.py ${CMAKE_NM}
            $<TARGET_FILE:weir> $<TARGET_FILE:weir_internal> ${public_headers} ${headers})
endif()
