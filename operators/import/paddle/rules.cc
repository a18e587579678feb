#include "operators/import/paddle/rules.h"

#include <algorithm>

#include "platform/fail.h"
#include "platform/strings.h"

namespace weir::paddle_import {
namespace {

void Enter(std::string_view signature, const WriteMany& write, Rules::ByType& rules) {
  const Names words = SplitList(signature, ' ');
  if (words.empty()) return;
  Rule& rule = rules[words[0]] = {.write = write};
  for (size_t i = 1; i < words.size(); ++i) {
    const Names sides = SplitList(words[i], '=');
    rule.spellings.emplace_back(sides.size() == 1 ? std::to_string(i - 1) : sides[0], sides.back());
  }
}

}  // namespace

void Rules::AddMany(std::string_view legacy, std::string_view json, const WriteMany& write) {
  Enter(legacy, write, legacy_);
  Enter(json, write, json_);
}

void Rules::Add(std::string_view legacy, std::string_view json, const WriteOne& write) {
  AddMany(legacy, json, [write](NodeContext& node) { return Names{write(node)}; });
}

const Rules& AllRules() {
  static const Rules all = [] {
    Rules rules;
    for (const auto add : {AddArrayRules, AddDetectionRules, AddElementwiseRules, AddIndexingRules,
                           AddLayerRules, AddRecurrentRule, AddReductionRules, AddResizeRules,
                           AddSelectionRules, AddShapeRules, AddSourceRules, AddWindowRules}) {
      add(rules);
    }
    return rules;
  }();
  return all;
}

std::string InChannelsFirst(NodeContext& node,
                            const std::function<std::string(const Term&)>& formula) {
  const std::string layout = node.text("data_format", "NCHW");
  const Term x = node.term("X");
  if (layout.starts_with("NC") || layout == "AnyLayout") return formula(x);
  if (!layout.starts_with('N') || !layout.ends_with('C'))
    Fail("with the layout {}", Quoted(layout));
  if (node.rank("X") < 3) return formula(x);
  Ints there = AxesFrom(0, node.rank("X"));
  Ints back = there;
  std::rotate(there.begin() + 1, there.end() - 1, there.end());
  std::rotate(back.begin() + 1, back.begin() + 2, back.end());
  const std::string result = formula(x.Call("transpose", {}, {{"perm", there}}));
  return node.Call("transpose", {result}, {{"perm", back}});
}

Ints AxesFrom(int64_t first, int64_t end) {
  Ints axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

int64_t AxisWithin(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) Fail("with the axis {} at rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace weir::paddle_import
