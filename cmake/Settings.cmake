# How Weir's own code is compiled, and the helper that adds a part to the library.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
# -O3 compiles much more slowly, and pays only in the kernels, which ask for it.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_library(weir_settings INTERFACE)
target_include_directories(weir_settings INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR})
# Designated initializers leave fields at their defaults on purpose.
target_compile_options(weir_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wno-missing-field-initializers -fno-semantic-interposition
  $<$<BOOL:${WEIR_WARNINGS_AS_ERRORS}>:-Werror>)
# A host project that names no build type would otherwise get an unoptimised Weir.
target_compile_options(weir_settings INTERFACE "$<$<STREQUAL:$<CONFIG>,>:-O2;-DNDEBUG>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # These fire inside libstdc++'s strings and vectors on correct code.
  target_compile_options(weir_settings INTERFACE
    -Wno-restrict -Wno-maybe-uninitialized $<$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>:-Wno-dangling-reference>)
endif()
if(WEIR_SANITIZE)
  target_compile_options(weir_settings INTERFACE
    -fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(weir_settings INTERFACE -fsanitize=${WEIR_SANITIZE})
endif()
if(WEIR_FUZZ)
  # The assertions see an index that is past a container's size but within its memory.
  target_compile_definitions(weir_settings INTERFACE _GLIBCXX_ASSERTIONS)
  # These are slow to compile. They check what no input decides, or what ASan reports as well.
  target_compile_options(weir_settings INTERFACE -fno-sanitize=function,vptr,null,object-size)
endif()

add_library(weir_parts INTERFACE)

# weir_add_library(name [EXCLUDE_FROM_ALL]): all parts as one shared library.
function(weir_add_library name)
  add_library(${name} SHARED ${ARGN})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_link_libraries(${name} PRIVATE weir_settings weir_parts)
endfunction()

# Makes a library or a program export the public API and the interface of plugins, and no more.
function(weir_export_api target)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/Exports.map)
  target_link_options(${target} PRIVATE "-Wl,--version-script=${exports}")
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports} ENABLE_EXPORTS ON)
endfunction()

# weir_add_part(name SOURCES patterns... [LIBRARIES targets...])
# Compiles the files that match into an object library, which whatever links weir_parts takes in.
function(weir_add_part name)
  cmake_parse_arguments(PARSE_ARGV 1 PART "" "" "SOURCES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS ${PART_SOURCES})
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PRIVATE weir_settings ${PART_LIBRARIES})
  target_sources(weir_parts INTERFACE $<TARGET_OBJECTS:${name}>)
  target_link_libraries(weir_parts INTERFACE $<LINK_ONLY:${name}>)
  if(WEIR_FUZZ)
    target_compile_options(${name} PRIVATE -fsanitize=fuzzer-no-link)
    if(fmt::fmt IN_LIST PART_LIBRARIES)
      target_precompile_headers(${name} PRIVATE <algorithm> <filesystem> <functional> <map>
        <memory> <mutex> <set> <span> <unordered_map> <variant> <vector> <fmt/format.h>)
    endif()
  endif()
endfunction()

# Compiles a .proto file of the current folder into a part.
function(weir_add_schema part schema)
  string(REGEX REPLACE "proto$" "pb" generated ${CMAKE_CURRENT_BINARY_DIR}/${schema})
  add_custom_command(OUTPUT ${generated}.cc ${generated}.h
    COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${schema}
    DEPENDS ${schema}
    VERBATIM)
  target_sources(${part} PRIVATE ${generated}.cc ${generated}.h)
  # Warnings in protoc's code are not Weir's to fix.
  set_source_files_properties(${generated}.cc PROPERTIES COMPILE_OPTIONS -w)
endfunction()
