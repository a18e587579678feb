#pragma once

#include <optional>
#include <string>
#include <vector>

#include "executor/compiler/runtime/arrays.h"
#include "executor/compiler/runtime/spec.h"

namespace weir::compiled {

// Turns a compiled program's --input options into one array for each input of its model.
class GivenInputs {
 public:
  explicit GivenInputs(const ModelSpec& spec)
      : spec_(spec), declared_(spec.shape_sets[0].inputs), arrays_(declared_.size()) {}

  // NAME=FILE, NAME=NUMBER, a .npz file of named arrays, or the value of the only input.
  void Add(const std::string& option);
  // Those that were not given are zeros, in the first set of shapes that the others fit.
  std::vector<Array> Finish();

  // What was converted or made up.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::optional<size_t> IndexOf(const std::string& name) const;
  [[noreturn]] void FailNoInput(const std::string& cause) const;
  void AddValue(size_t index, const std::string& value);
  void AddArray(size_t index, Array array);

  const ModelSpec& spec_;
  const std::vector<TensorSpec>& declared_;
  std::vector<std::optional<Array>> arrays_;
  std::vector<std::string> notes_;
};

}  // namespace weir::compiled
