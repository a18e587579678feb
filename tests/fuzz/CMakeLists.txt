add_library(weir_fuzz_targets OBJECT targets.cc run_model.cc seeds.cc
  mutation.cc mutate_protobuf.cc mutate_text.cc
  ../framework/formats/samples.cc ../operators/import/onnx_maker.cc
  ../operators/import/paddle_maker.cc)
target_link_libraries(weir_fuzz_targets PUBLIC weir_settings weir_internal fmt::fmt GTest::gtest
  ${WEIR_ONNX_PROTO} protobuf::libprotobuf)

weir_add_test(weir_fuzz_tests SOURCES replay_test.cc LIBRARIES weir_fuzz_targets GTest::gtest_main)
if(IS_DIRECTORY /dev/shm)
  # Syncing hundreds of saved models can take minutes on a busy disk.
  set_tests_properties(weir_fuzz_tests PROPERTIES ENVIRONMENT TMPDIR=/dev/shm)
endif()

# Compiled in every build, so that it cannot rot.
add_library(weir_fuzz_entry OBJECT libfuzzer.cc)
target_link_libraries(weir_fuzz_entry PRIVATE weir_settings)

if(NOT WEIR_FUZZ)
  target_compile_options(weir_fuzz_targets PRIVATE -O0 -U_FORTIFY_SOURCE)
  return()
endif()

add_executable(weir_fuzzer)
target_link_libraries(weir_fuzzer PRIVATE weir_fuzz_entry weir_fuzz_targets)
target_link_options(weir_fuzzer PRIVATE -fsanitize=fuzzer)
