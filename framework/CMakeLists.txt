weir_add_part(weir_framework SOURCES *.cc ir/*.cc passes/*.cc LIBRARIES fmt::fmt)
