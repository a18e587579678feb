#pragma once

#include <cstddef>
#include <string>
#include <unordered_set>
#include <vector>

#include "framework/ir/infer.h"
#include "framework/ir/name_map.h"
#include "weir/model.h"

namespace weir {

// A model under construction, which can tell what is evident about its variables.
class Draft {
 public:
  int AddBlock(int parent) { return model_.program.AddBlock(parent); }
  void AddInput(int block, const std::string& name, const TensorType& type);
  void SetOutputs(int block, std::vector<Variable> outputs);
  void AddInitializer(const std::string& name, const Tensor& value);
  void Append(int block, std::vector<Op> ops);

  const Facts& FactsOf(const std::string& name);

  // Marks the parameters, and makes persistables of the constants among them.
  Model Finish();

 private:
  struct PlacedOp {
    int block;
    Op op;
  };

  std::vector<Facts> InferOutputs(const Op& op);
  std::unordered_set<std::string> FindWeights() const;

  // Has all but the ops and the persistables.
  Model model_;
  std::vector<std::string> initializers_;
  // The writer of a variable comes before its readers, and a block's ops before their owner.
  std::vector<PlacedOp> ops_;
  // Few rules ask for facts, so ops are inferred only on demand.
  size_t inferred_ops_ = 0;
  NameMap<Facts> facts_;
};

}  // namespace weir
