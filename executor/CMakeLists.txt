weir_add_part(weir_executor
  SOURCES *.cc checks/*.cc plan/*.cc profiler/*.cc training/*.cc tuner/*.cc
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json)

add_subdirectory(compiler)

# The HTML report's sources become strings in a header. The scripts run in this order.
function(weir_read_page_files variable)
  set(text "")
  foreach(name IN LISTS ARGN)
    file(READ profiler/html/${name} part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profiler/html/${name})
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()
weir_read_page_files(page_html page.html)
weir_read_page_files(page_style page.css)
weir_read_page_files(page_scripts
  common.js chart.js summary.js steps.js timeline.js memory.js roofline.js main.js)
configure_file(profiler/html/parts.h.in profiler/html_parts.h @ONLY)
