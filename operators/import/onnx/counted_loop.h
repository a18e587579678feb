#pragma once

#include <vector>

#include "operators/import/onnx/formula.h"

namespace weir::onnx_import {

// Writes a `while` with a known number of iterations. The ops that the rule writes between
// construction and Finish form its body, and may read all earlier terms.
class CountedLoop {
 public:
  // `trips` is a size, and the `initial` state keeps its ranks. `outer` is the unfinished loop
  // whose body this one is part of, if any.
  CountedLoop(NodeContext& node, const Term& trips, const std::vector<Term>& initial,
              const CountedLoop* outer = nullptr);

  int block() const { return block_; }
  // A scalar that counts from 0, or down to 0.
  Term index(bool reversed = false) const;
  const std::vector<Term>& state() const { return state_; }
  // Appends to the state, and returns the body's term for it.
  Term AddState(const Tensor& initial);

  // Takes the next state, and returns the last.
  std::vector<Term> Finish(const std::vector<Term>& next);

 private:
  Term AddInput(const std::string& initial, const TensorType& type);

  NodeContext& node_;
  int parent_;
  int block_;
  Term trips_;
  Names initial_;
  Term counter_;
  std::vector<Term> state_;
};

}  // namespace weir::onnx_import
