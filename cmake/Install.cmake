include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
set(plugin_headers ${CMAKE_INSTALL_INCLUDEDIR}/weir/plugin)

# The `runtime` component is what the wheel needs too.
install(TARGETS weir_cli COMPONENT runtime)
install(TARGETS weir EXPORT weir COMPONENT runtime INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS weir_plugin EXPORT weir
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${plugin_headers})

install(DIRECTORY include/weir TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/weir/plugin_version.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weir)
foreach(header IN LISTS WEIR_PLUGIN_HEADERS)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${plugin_headers}/${folder})
endforeach()

install(EXPORT weir NAMESPACE weir:: FILE weirConfig.cmake DESTINATION ${package_folder})
# Source that was written for one release builds with every later one.
write_basic_package_version_file(weirConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/weirConfigVersion.cmake DESTINATION ${package_folder})

install(FILES LICENSE README.md TYPE DOC)
# The manual links to these too.
install(FILES include/weir/trainer.h include/weir/training.h
  DESTINATION ${CMAKE_INSTALL_DOCDIR}/include/weir)
install(FILES framework/formats/program.proto DESTINATION ${CMAKE_INSTALL_DOCDIR}/framework/formats)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
