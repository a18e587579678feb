#include "framework/ir/emitter.h"

#include <utility>

#include "framework/ir/op_def.h"
#include "framework/tensor_values.h"

namespace weir {

std::string Emitter::Call(std::string type, std::vector<std::string> inputs,
                          Attributes attributes) {
  std::string name = names_.Take(origin_.name + "/" + type);
  ops_.push_back({.type = std::move(type),
                  .inputs = std::move(inputs),
                  .outputs = {name},
                  .attributes = std::move(attributes),
                  .name = name,
                  .role = origin_.role,
                  .sources = origin_.sources});
  return name;
}

std::vector<std::string> Emitter::CallForMany(size_t outputs, std::string type,
                                              std::vector<std::string> inputs,
                                              Attributes attributes) {
  Call(std::move(type), std::move(inputs), std::move(attributes));
  Op& op = ops_.back();
  while (op.outputs.size() < outputs) op.outputs.push_back(names_.Take(op.name));
  op.outputs.resize(outputs);
  return op.outputs;
}

void Emitter::SetOtherOutput(size_t output, const std::string& value) {
  Call(kIdentityOp, {value});
  ops_.back().outputs = {origin_.outputs[output]};
}

std::string Emitter::Constant(Tensor value) {
  return Call(kConstantOp, {}, {{"value", std::move(value)}});
}

std::string Emitter::Scalar(DType dtype, double value) {
  return Constant(TensorOf<double>(dtype, {}, {value}));
}

std::string Emitter::Ints(const std::vector<int64_t>& values) {
  return Constant(IntsTensor(values));
}

std::vector<Op> Emitter::Finish(const std::string& result) {
  if (ops_.empty() || ops_.back().outputs != std::vector{result}) Call(kIdentityOp, {result});
  ops_.back().outputs = {origin_.outputs[0]};
  return TakeOps();
}

}  // namespace weir
