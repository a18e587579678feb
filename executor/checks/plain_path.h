#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "weir/model.h"

namespace weir {

// Computes a model's variables from its ops as written: one at a time, row-major, with the `cpu`
// library on one thread. It starts from the values that were observed in another run, so that an
// error shows in the step that made it and in no later one.
class PlainPath {
 public:
  using Names = std::vector<std::string>;

  // The model must outlive this.
  explicit PlainPath(const Model& model);

  const Model& model() const { return *model_; }

  // The op that writes the variable; null for inputs, persistables and the planner's own names.
  const Op* WriterOf(const std::string& name) const;
  // Whether there is such an op, and running it again gives the same and changes nothing.
  bool CanCompute(const std::string& name) const;

  void Observe(const std::string& name, Tensor value) { observed_[name] = std::move(value); }
  // Absent if it was not.
  Tensor Observed(const std::string& name) const;
  // Drops what was observed in an earlier pass through a block, and through those inside it.
  void Forget(int block);

  // Computes these anew, even if they were observed. Gives nothing if they depend on a variable
  // that was not observed and cannot be computed.
  std::vector<Tensor> Compute(const Names& names);

  // In program order, the ops that lead to `names` from variables that are given or not computable.
  std::vector<const Op*> OpsBehind(const Names& names,
                                   const std::function<bool(const std::string&)>& is_given) const;

 private:
  struct Writer {
    const Op* op;
    int block;
    size_t position;
  };

  void IndexBlock(int block, size_t& position);
  Tensor Known(const std::string& name) const;

  const Model* model_;
  std::unordered_map<std::string, Writer> writers_;
  std::unordered_map<std::string, Tensor> observed_;
  // Small values of block 0, such as shapes, which many steps would compute again.
  std::unordered_map<std::string, Tensor> computed_;
};

}  // namespace weir
