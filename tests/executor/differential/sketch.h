#pragma once

#include <string>
#include <vector>

#include "weir/weir.h"

namespace weir::differential {

struct Body;

// An op with its sub-blocks in place. Unlike a Program, a tree of these can drop a failed attempt.
struct Node {
  Op op;
  std::vector<Body> bodies;
};

struct Body {
  std::vector<std::string> inputs;
  std::vector<Node> nodes;
  std::vector<std::string> outputs;
};

// The tensors of one run, by variable.
using Values = Feeds;

// Computes the node's outputs, each op in a program of its own. So no pass, layout or shared memory
// has a part in the result, and neither has the executor's control flow.
void Interpret(const Node& node, Values& values);

void AppendBody(const Body& body, int block, Program& program);

}  // namespace weir::differential
