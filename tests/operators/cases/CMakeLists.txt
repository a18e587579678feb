find_package(benchmark REQUIRED)
find_package(gflags REQUIRED)

file(GLOB table_sources CONFIGURE_DEPENDS *_cases.cc)
weir_add_test_library(weir_op_cases ${table_sources} array.cc case_program.cc notation.cc table.cc)
weir_add_test(weir_op_tests
  SOURCES main.cc reference*.cc *_mode.cc *_test.cc ../../support/gradient_check.cc
  LIBRARIES weir_op_cases gflags benchmark::benchmark)
# These few files touch every element, and would otherwise take most of the run.
set_source_files_properties(array.cc reference.cc reference_elementwise.cc reference_layers.cc
  reference_gradients.cc
  PROPERTIES COMPILE_OPTIONS -O1)

# The cpu kernels are compiled once for each instruction set, and the run above meets only the best.
foreach(isa baseline avx2)
  add_test(NAME weir_op_tests_${isa} COMMAND weir_op_tests --gtest_brief=1 --use_mkldnn=false)
  set_tests_properties(weir_op_tests_${isa} PROPERTIES ENVIRONMENT WEIR_MAX_ISA=${isa})
endforeach()

# Older releases of Google Benchmark refuse a unit, and newer ones warn without it.
add_test(NAME weir_op_benchmark COMMAND weir_op_tests --benchmark --use_mkldnn=false --threads=1
  --benchmark_filter=linear/minilm --benchmark_min_time=0.01)
set_tests_properties(weir_op_benchmark PROPERTIES
  PASS_REGULAR_EXPRESSION "linear/minilm.*FLOP=.* cpu:" FAIL_REGULAR_EXPRESSION "ERROR")
