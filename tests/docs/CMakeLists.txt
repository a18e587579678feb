add_test(NAME docs
  COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}
          --weir=$<TARGET_FILE:weir_cli>)
