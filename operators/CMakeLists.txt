weir_add_part(weir_operators SOURCES *.cc defs/*.cc fusions/*.cc LIBRARIES fmt::fmt)
