// UseBatchStatistics, which is here because it must know the batch norm ops.

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "framework/ir/op_def.h"
#include "framework/ir/program_names.h"
#include "operators/builtins.h"
#include "operators/defs/batch_norm.h"
#include "platform/fail.h"
#include "platform/strings.h"
#include "weir/training.h"

namespace weir {
namespace {

class NormSwitcher {
 public:
  NormSwitcher(Program program, double momentum, bool only_trained)
      : program_(std::move(program)),
        momentum_(momentum),
        only_trained_(only_trained),
        names_(NamesIn(program_)) {}

  Program Run() && {
    SwitchBlock(0);
    return std::move(program_);
  }

 private:
  // A loop's body keeps its stored statistics, since each iteration sees other values.
  void SwitchBlock(int block) {
    for (size_t index = 0; index < program_.block(block).ops.size(); ++index) {
      const Op& op = program_.block(block).ops[index];
      if (op.type == kBatchNormOp && !(only_trained_ && IsFrozen(op.inputs[1]))) {
        SwitchNorm(block, index);
      } else if (op.type == kIfOp) {
        for (const int branch : std::vector(op.blocks)) SwitchBlock(branch);
      }
    }
  }

  bool IsFrozen(const std::string& scale) const {
    return std::ranges::any_of(program_.persistables(), [&](const Persistable& kept) {
      return kept.name == scale && !kept.is_parameter;
    });
  }

  void SwitchNorm(int block, size_t index) {
    Op norm = program_.RemoveOp(block, index);
    const std::string stored_mean = Claim(norm, kMeanInput);
    const std::string stored_variance = Claim(norm, kVarianceInput);
    const std::string mean = names_.Take(norm.name + "/mean");
    const std::string variance = names_.Take(norm.name + "/variance");
    program_.InsertOp(block, index,
                      {.type = kUpdateStatisticsOp,
                       .inputs = {stored_mean, stored_variance, mean, variance, norm.inputs[0]},
                       .attributes = {{"momentum", momentum_}},
                       .name = names_.Take(norm.name + "/update"),
                       .sources = norm.sources});
    norm.type = kBatchNormTrainingOp;
    norm.inputs.resize(kMeanInput);
    norm.outputs.insert(norm.outputs.end(), {mean, variance});
    program_.InsertOp(block, index, std::move(norm));
  }

  // Returns a statistic that this norm alone will update.
  std::string Claim(const Op& norm, size_t input) {
    const std::string& name = norm.inputs[input];
    if (std::ranges::count(program_.persistables(), name, &Persistable::name) == 0) {
      Fail(
          "{}: its statistic {} is not a persistable, so training cannot update it. Keep it in "
          "the scope, or train with the stored statistics.",
          Describe(norm), Quoted(name));
    }
    const auto [owner, is_new] = owners_.try_emplace(name, Describe(norm));
    if (!is_new) {
      Fail(
          "{}: its statistic {} is also one of {}, so two updates would mix. Give each its own "
          "copy, or train with the stored statistics.",
          Describe(norm), Quoted(name), owner->second);
    }
    return name;
  }

  Program program_;
  double momentum_;
  bool only_trained_;
  UniqueNames names_;
  std::map<std::string, std::string> owners_;
};

}  // namespace

void UseBatchStatistics(Program& program, double momentum) {
  if (std::isnan(momentum) || momentum < 0 || momentum > 1) {
    Fail("the batch norms' momentum is {}. Use a value from 0 to 1.", momentum);
  }
  Verify(program);
  program = NormSwitcher(program, momentum, /*only_trained=*/false).Run();
}

void UseBatchStatisticsWhereTrained(Program& program, double momentum) {
  program = NormSwitcher(program, momentum, /*only_trained=*/true).Run();
}

}  // namespace weir
