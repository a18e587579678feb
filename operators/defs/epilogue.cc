#include "operators/defs/epilogue.h"

#include "operators/defs/elementwise.h"
#include "operators/defs/gradients.h"
#include "platform/fail.h"
#include "platform/strings.h"

namespace weir {

OpDef WithEpilogue(OpDef def) {
  def.inputs.push_back({.name = "bias", .optional = true, .weight = true});
  def.inputs.push_back({.name = "residual", .optional = true});
  def.attributes.push_back({"activation", ""});
  def.attributes.push_back({"activation_alpha", 0.0});
  def.attributes.push_back({"activation_beta", 0.0});
  return def;
}

void InferEpilogue(InferContext& context, const Dims& product) {
  const DType dtype = ActivationOf(context) ? context.CommonFloatDType() : context.CommonDType();
  const bool residual = context.has_input(Epilogue::kResidualInput);
  context.SetOutput(
      dtype, residual ? Broadcast(product, context.dims(Epilogue::kResidualInput)) : product);
}

std::optional<FunctionCall> ActivationOf(const OpView& view) {
  const std::string& name = view.text("activation");
  if (name.empty()) return std::nullopt;
  const std::optional<Function> function = FindFunction(name);
  if (!function || !IsActivation(*function)) {
    Fail("{} is not an activation. Use an op type such as relu, gelu or silu.", Quoted(name));
  }
  return FunctionCall{*function, view.number("activation_alpha"), view.number("activation_beta")};
}

Attributes ActivationAttributes(const OpView& function) {
  const FunctionCall call = FunctionCallOf(function);
  return {{"activation", function.op().type},
          {"activation_alpha", call.alpha},
          {"activation_beta", call.beta}};
}

std::optional<Epilogue> EpilogueOf(const Problem& problem, const Shape& product) {
  const bool residual = problem.has_input(Epilogue::kResidualInput);
  if (residual && problem.shape(Epilogue::kResidualInput) != product) return std::nullopt;
  return Epilogue{problem.has_input(Epilogue::kBiasInput), residual, ActivationOf(problem)};
}

std::string EmitEpilogue(const Problem& problem, std::string biased_product, Emitter& emitter) {
  std::string result = std::move(biased_product);
  if (problem.has_input(Epilogue::kResidualInput)) {
    result = emitter.Call("add", {result, problem.op().inputs[Epilogue::kResidualInput]});
  }
  if (const std::optional<FunctionCall> activation = ActivationOf(problem)) {
    result = emitter.Call(problem.text("activation"), {result}, AttributesOf(*activation));
  }
  return result;
}

Term EpilogueGradient(GradContext& context) {
  // The op again, without its activation and with only its first inputs.
  const auto unfinished = [&](size_t inputs) {
    std::vector<std::string> others;
    for (size_t i = 1; i < inputs; ++i) others.push_back(context.input(i));
    Attributes attributes = context.op().attributes;
    attributes.erase("activation");
    return context.input(0).Call(context.op().type, others, attributes);
  };
  Term gradient = context.output_grad();
  if (const std::optional<FunctionCall> activation = ActivationOf(context)) {
    gradient =
        UnaryGradient(*activation, unfinished(context.input_count()), context.output(), gradient);
  }
  if (!context.has_input(Epilogue::kResidualInput)) return gradient;
  context.AccumulateBroadcast(Epilogue::kResidualInput, gradient);
  return gradient.Call("sum_to", {context.ShapeOf(unfinished(Epilogue::kResidualInput))});
}

}  // namespace weir
