# Shows that check.cmake tells good includes from bad: cmake -DSCRATCH=<folder> -P planted.cmake
cmake_minimum_required(VERSION 3.25)

set(tree "${SCRATCH}/planted tree")

# Checks a tree in which `file` includes `name`. The complaint must hold `words`; with none given,
# the tree must pass.
function(expect file name words)
  file(REMOVE_RECURSE "${tree}")
  foreach(header include/weir/shape.h include/weir/tensor.h framework/storage.h tests/support.h)
    file(WRITE "${tree}/${header}" "#include <vector>\n")
  endforeach()
  file(WRITE "${tree}/${file}" "#include <map>  // [0, n)\n#  include ${name}\n")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" "-DROOT=${tree}" -P "${CMAKE_CURRENT_LIST_DIR}/check.cmake"
    RESULT_VARIABLE failed ERROR_VARIABLE complaint)
  if(NOT words AND failed)
    message(SEND_ERROR "${file} may include ${name}, but: ${complaint}")
  elseif(words AND NOT (failed AND complaint MATCHES "${file} includes .*${words}"))
    message(SEND_ERROR "${file} including ${name} gave no \"${words}\": ${complaint}")
  endif()
endfunction()

expect(framework/a.cc [["platform/fail.h"]] "")
expect(platform/a.cc [["framework/storage.h"]] "only those before it")
expect(platform/a.cc [["../framework/storage.h"]] "only those before it")
expect(platform/a.cc <framework/storage.h> "only those before it")
expect(operators/a.cc [["executor/plan.h"]] "only those before it")
expect(tools/a.cc [["tests/support.h"]] "only those before it")

expect(include/weir/a.h [["weir/shape.h"]] "")
expect(include/weir/a.h [["platform/fail.h"]] "only those before it")
expect(include/weir/a.h <fmt/format.h> "standard library")
expect(include/weir/a.h <omp.h> "standard library")
expect(include/weir/plugin.h [["framework/storage.h"]] "")
expect(include/weir/plugin.h [["executor/plan.h"]] "only those before it")

expect(operators/cpu/kernels/a.cc [["operators/cpu/kernels/b.h"]] "")
expect(operators/cpu/kernels/a.cc [["operators/common/b.h"]] "")
expect(operators/cpu/kernels/a.cc [["weir/shape.h"]] "")
expect(operators/cpu/kernels/a.cc <Eigen/Core> "")
expect(operators/cpu/kernels/a.cc [["weir/tensor.h"]] "only that core")
expect(operators/cpu/kernels/a.cc [["platform/fail.h"]] "only that core")
expect(operators/onednn/kernels/a.cc [["operators/cpu/kernels/b.h"]] "only that core")
expect(operators/common/a.h [["framework/storage.h"]] "only that core")
expect(platform/runtime/a.cc <fmt/format.h> "no fmt")
expect(operators/onednn/kernels/a.cc <google/protobuf/message.h> "no fmt")

expect(executor/a.cc [["operators/builtins.h"]] "")
expect(executor/a.cc [["operators/import/onnx.h"]] "")
expect(executor/a.cc [["operators/defs/conv.h"]] "only through")
expect(executor/a.cc <oneapi/dnnl/dnnl.hpp> "no vendor header")
expect(executor/a.cc [["platform/onednn/engine.h"]] "no vendor header")

expect(framework/a.cc <gflags/gflags.h> "does not use gflags")
expect(tools/a.cc <gflags/gflags.h> "")

file(REMOVE_RECURSE "${tree}")
