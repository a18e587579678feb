#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "framework/ir/infer.h"
#include "framework/ir/name_map.h"
#include "weir/model.h"

namespace weir::cli {

// What the shape rules can tell of a model's variables before there are any feeds.
class ProgramFacts {
 public:
  explicit ProgramFacts(const Model& model);

  TensorType TypeOf(const std::string& variable) const;

  // The length of the shortest table that the variable's elements index, looking through the ops
  // that only move them. Nothing if there is none, or if one has an unknown length.
  std::optional<int64_t> IndexLimit(const std::string& variable) const;

 private:
  void InferBlock(const Program& program, int block);
  void InferOp(const Op& op);
  void TraceControl(const Program& program, const Op& op);
  void TraceOp(const Op& op);

  NameMap<Facts> facts_;
  // For each variable, those that receive its elements unchanged.
  std::unordered_map<std::string, std::vector<std::string>> heirs_;
  // For each variable that a gather reads indices from, the tables' lengths; -1 if unknown.
  std::unordered_map<std::string, std::vector<int64_t>> table_lengths_;
};

}  // namespace weir::cli
