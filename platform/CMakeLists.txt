# The runtime core: all that a kernel's source may depend on.
weir_add_part(weir_runtime SOURCES runtime/*.cc LIBRARIES OpenMP::OpenMP_CXX)

weir_add_part(weir_platform SOURCES *.cc LIBRARIES fmt::fmt)

if(WEIR_WITH_ONEDNN)
  weir_add_part(weir_onednn_platform SOURCES onednn/*.cc LIBRARIES DNNL::dnnl)
endif()
