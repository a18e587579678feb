#include "framework/backward/backward.h"

#include "executor/feed_signature.h"
#include "executor/plan/constant_folding.h"
#include "framework/ir/program_names.h"
#include "operators/builtins.h"
#include "weir/training.h"

namespace weir {
namespace {

const char* OpTypeOf(Loss loss) {
  if (loss == Loss::kCrossEntropy) return "cross_entropy";
  return loss == Loss::kBinaryCrossEntropy ? "binary_cross_entropy" : "mean_squared_error";
}

}  // namespace

std::string AppendLoss(Program& program, Loss loss, const std::string& prediction,
                       const std::string& labels) {
  CheckNames(program, {}, {prediction, labels});
  const std::string name = NamesIn(program).Take("loss");
  program.AppendOp(0, {.type = OpTypeOf(loss),
                       .inputs = {prediction, labels},
                       .outputs = {name},
                       .name = name,
                       .role = OpRole::kLoss});
  return name;
}

std::vector<Gradient> AppendBackward(Model& model, const std::string& loss,
                                     const BackwardOptions& options) {
  Verify(model.program);
  CheckNames(model.program, {}, {loss});
  CheckNames(model.program, {}, options.with_respect_to);
  CheckNames(model.program, {}, options.stop_gradient);
  return AppendBackward(model, loss, options, KnownOps(), BuiltinFusions(),
                        [](const Graph& graph) { return MakeFolder(graph, KnownKernels()); });
}

}  // namespace weir
