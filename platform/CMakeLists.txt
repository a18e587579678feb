# The runtime core: all that a kernel's source may depend on.
weir_add_part(weir_runtime SOURCES runtime/*.cc LIBRARIES OpenMP::OpenMP_CXX)

# Kernels may use this too. It finds MPI at run time, so the build needs none.
find_package(Threads REQUIRED)
weir_add_part(weir_collective SOURCES collective/*.cc LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})

weir_add_part(weir_platform SOURCES *.cc LIBRARIES fmt::fmt)

if(WEIR_WITH_ONEDNN)
  weir_add_part(weir_onednn_platform SOURCES onednn/*.cc LIBRARIES DNNL::dnnl)
endif()
