#pragma once

// A Paddle program as read from either format. A variable may be written more than once.

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "operators/import/paddle.h"

namespace weir::paddle_import {

using Names = std::vector<std::string>;
using Ints = std::vector<int64_t>;

inline constexpr int kMaxNesting = 30;

struct Body;

struct Node {
  std::string type;
  std::string name;
  // By slot. The JSON format has only positions, so its slots are "0", "1" and so on.
  std::map<std::string, Names, std::less<>> inputs;
  Names results;
  // Further outputs, such as masks and saved statistics, by slot. Few rules compute them.
  std::multimap<std::string, std::string> by_products;
  // The variable that an in-place op overwrites with its result.
  std::string overwrites;
  // Each is a text, or an i64 or f64 tensor.
  Attributes attributes;
  std::vector<Body> bodies;
};

// Beside giving its results, a body may write variables that are not its locals.
struct Body {
  Names arguments;
  std::vector<Node> nodes;
  Names results;
  std::unordered_set<std::string> locals;
};

struct Source {
  PaddleFormat format = PaddleFormat::kProtobuf;
  // Its arguments and results are the model's inputs and outputs.
  Body main;
  Names output_names;
  // Sorted by name, which is their order in a combined file.
  std::vector<Variable> stored;
  std::unordered_map<std::string, TensorType> declared;
  std::map<std::string, std::string> metadata;

  TensorType TypeOf(const std::string& name) const {
    const auto found = declared.find(name);
    return found != declared.end() ? found->second : TensorType();
  }
};

}  // namespace weir::paddle_import
