#pragma once

#include <map>
#include <string>
#include <vector>

#include "weir/program.h"

namespace weir::cli {

// Settles the shapes of a program's inputs from what is declared and what the user gives.
class InputShapes {
 public:
  explicit InputShapes(const Program& program) : inputs_(program.inputs()) {}

  // Records the shape of a given tensor, and throws if the variable is an input that it cannot fit.
  void AddGiven(const std::string& name, const Shape& shape);
  // The same for the value of a --shape option, which must name an input.
  void AddOption(const std::string& option);

  // One shape for each of these inputs. Throws with the options that would settle those left open.
  std::vector<Shape> Settle(const std::vector<Variable>& wanted) const;

 private:
  void Add(const Variable& input, const Shape& shape);

  const std::vector<Variable>& inputs_;
  std::map<std::string, Shape> shapes_;
  std::map<std::string, int64_t> named_sizes_;
};

// Throws an Error that lists the inputs, and suggests the closest of `candidates`.
[[noreturn]] void FailNoInput(const std::string& name, const std::vector<Variable>& inputs,
                              const std::vector<std::string>& candidates);

}  // namespace weir::cli
