#pragma once

#include <string>
#include <vector>

#include "framework/ir/unique_names.h"
#include "weir/op.h"

namespace weir {

// Writes the ops that take the place of `origin`. They inherit its role and its source nodes, and
// are named after it.
class Emitter {
 public:
  Emitter(const Op& origin, UniqueNames& names) : origin_(origin), names_(names) {}

  // Each returns the new op's output.
  std::string Call(std::string type, std::vector<std::string> inputs, Attributes attributes = {});
  std::vector<std::string> CallForMany(size_t outputs, std::string type,
                                       std::vector<std::string> inputs, Attributes attributes = {});
  std::string Constant(Tensor value);
  std::string Scalar(DType dtype, double value);
  std::string Ints(const std::vector<int64_t>& values);

  // Makes `value` one of the origin's outputs, other than its first.
  void SetOtherOutput(size_t output, const std::string& value);

  // Returns the ops, of which the last writes `result` to the origin's first output.
  std::vector<Op> Finish(const std::string& result);
  // Returns the ops as they are.
  std::vector<Op> TakeOps() { return std::move(ops_); }

 private:
  const Op& origin_;
  UniqueNames& names_;
  std::vector<Op> ops_;
};

}  // namespace weir
