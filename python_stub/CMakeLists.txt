execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cc)
# With nanobind's own code in a package of its own, one module serves every Python from 3.10 on.
nanobind_add_module(weir_python BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(weir_python PRIVATE weir::weir weir_settings)
target_compile_definitions(weir_python PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
if(WEIR_PORTABLE)
  target_sources(weir_python PRIVATE $<TARGET_OBJECTS:weir_portable>)
endif()

set(package ${PROJECT_BINARY_DIR}/python/weir)
set_target_properties(weir_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

# Links make the build folder's package importable, and let an edit take effect at once.
file(GLOB python_files CONFIGURE_DEPENDS weir/*.py weir/*.pyi weir/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(path IN LISTS python_files CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()

install(TARGETS weir_python DESTINATION weir COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${python_files} DESTINATION weir COMPONENT python EXCLUDE_FROM_ALL)
