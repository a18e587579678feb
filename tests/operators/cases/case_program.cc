#include "tests/operators/cases/case_program.h"

#include <utility>

#include "weir/builder.h"

namespace weir::cases {
namespace {

class ProgramWriter {
 public:
  explicit ProgramWriter(Operands operands) : operands_(operands) {}

  CaseProgram Write(const Expression& call, size_t outputs) {
    for (const std::string& output : AddOp(call, outputs)) builder_.Output(output);
    program_.model = builder_.Build();
    return std::move(program_);
  }

 private:
  Builder::Names AddOp(const Expression& call, size_t outputs) {
    Builder::Names inputs;
    for (const Expression& operand : call.operands) {
      inputs.push_back(operand.type.empty() ? AddTensor(operand.tensor) : AddOp(operand, 1)[0]);
    }
    return builder_.Append({call.type, inputs, Builder::Names(outputs), call.attributes});
  }

  std::string AddTensor(const Array& array) {
    if (!array.present()) return "";
    if (operands_ == Operands::kConstants && !IsFloat(array.dtype)) {
      return builder_.Constant(ToTensor(array));
    }
    const std::string name = "x" + std::to_string(tensors_++);
    if (operands_ == Operands::kWeights && !program_.feeds.empty()) {
      return builder_.Parameter(name, ToTensor(array));
    }
    Dims dims(array.shape.begin(), array.shape.end());
    for (size_t axis = 0; operands_ == Operands::kFeeds && axis < dims.size(); ++axis) {
      dims[axis] = name + "_" + std::to_string(axis);
    }
    program_.feed_names.push_back(name);
    program_.feeds.push_back(ToTensor(array));
    return builder_.Input(name, {array.dtype, dims});
  }

  Operands operands_;
  Builder builder_;
  CaseProgram program_;
  int tensors_ = 0;
};

}  // namespace

CaseProgram BuildProgram(const Expression& call, size_t outputs, Operands operands) {
  return ProgramWriter(operands).Write(call, outputs);
}

}  // namespace weir::cases
