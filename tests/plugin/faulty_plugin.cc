// A plugin with the mistake that WEIR_TEST_FAULT names.

#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "weir/plugin.h"

WEIR_PLUGIN(plugin) {
  const std::string_view fault = std::getenv("WEIR_TEST_FAULT");
  weir::OpDef op = {.name = "twice", .inputs = {{.name = "x"}}};
  op.infer = [](weir::InferContext& context) {
    context.SetOutput(context.CommonFloatDType(), context.dims(0));
  };
  op.decompose = [](const weir::Problem& problem, weir::Emitter& emitter) {
    const std::string& x = problem.op().inputs[0];
    return emitter.Call("add", {x, x});
  };

  if (fault == "throws") throw std::runtime_error("no licence");
  if (fault == "op name") op.name = "Two Times";
  if (fault == "op taken") op.name = "relu";
  if (fault == "no shape rule") op.infer = nullptr;
  if (fault == "no kernel") op.decompose = nullptr;
  if (fault == "empty factory") plugin.cpu_kernels["twice"] = {};
  if (fault == "foreign kernel") plugin.cpu_kernels["relu"] = {};
  if (fault == "library taken") plugin.libraries = {{.name = "cpu"}};
  if (fault == "unknown op") plugin.libraries = {{.name = "mine", .factories = {{"rellu", {}}}}};
  if (fault == "onnx taken") plugin.onnx_ops["Relu"] = "twice";
  plugin.ops = {op};
}
