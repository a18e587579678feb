#include "framework/ir/marker.h"

#include <algorithm>
#include <string>

#include "framework/ir/op_def.h"
#include "framework/ir/program_names.h"
#include "platform/fail.h"
#include "platform/strings.h"
#include "weir/training.h"

namespace weir {
namespace {

// Whether the attribute has the first of its two values, which is its default.
bool HasFirstValue(const Op& op, const char* name, std::string_view first,
                   std::string_view second) {
  const auto found = op.attributes.find(name);
  if (found == op.attributes.end()) return true;
  const std::string& value = found->second.AsString();
  if (value != first && value != second) {
    Fail("{} is {}. Use \"{}\" or \"{}\".", name, Quoted(value), first, second);
  }
  return value == first;
}

bool EndsForward(OpRole role) {
  return role != OpRole::kForward && role != OpRole::kLoss && role != OpRole::kLrSched &&
         role != OpRole::kNotSpecified;
}

bool EndsBackward(OpRole role) {
  return role == OpRole::kOptimize || role == OpRole::kOptimizeLrSched;
}

// The index of the first op from `start` on, markers aside, whose role passes the test; else the
// number of ops.
size_t FindRole(const Program& program, size_t start, bool (*test)(OpRole)) {
  const std::vector<Op>& ops = program.global_block().ops;
  while (start < ops.size() && (ops[start].type == kMarkerOp || !test(ops[start].role))) ++start;
  return start;
}

bool HasMarker(const Program& program, Phase phase) {
  return std::ranges::any_of(program.global_block().ops, [&](const Op& op) {
    try {
      return op.type == kMarkerOp && MarkerOf(op).phase == phase;
    } catch (const Error& error) {
      Fail("{}: {}", Describe(op), error.what());
    }
  });
}

void Enclose(Program& program, Phase phase, size_t begin, size_t end) {
  UniqueNames names = NamesIn(program);
  const auto insert = [&](size_t index, const char* position) {
    const std::string role(NameOf(phase));
    program.InsertOp(0, index,
                     {.type = kMarkerOp,
                      .attributes = {{"marker_role", role}, {"marker_pos", position}},
                      .name = names.Take(fmt::format("marker_{}_{}", role, position)),
                      .role = phase == Phase::kForward ? OpRole::kForward : OpRole::kBackward});
  };
  insert(end, "E");
  insert(begin, "B");
}

}  // namespace

Marker MarkerOf(const Op& op) {
  const bool forward = HasFirstValue(op, "marker_role", "forward", "backward");
  return {forward ? Phase::kForward : Phase::kBackward, HasFirstValue(op, "marker_pos", "B", "E")};
}

void InsertPhaseMarkers(Program& program) {
  const bool has_forward = HasMarker(program, Phase::kForward);
  const bool has_backward = HasMarker(program, Phase::kBackward);
  const std::vector<Op>& ops = program.global_block().ops;
  if (!has_forward) {
    size_t end = FindRole(program, 0, EndsForward);
    // It ends before a backward phase that is marked already.
    while (end > 0 && ops[end - 1].type == kMarkerOp && MarkerOf(ops[end - 1]).begins) --end;
    Enclose(program, Phase::kForward, 0, end);
  }
  const size_t begin = FindRole(program, 0, IsBackward);
  if (!has_backward && begin < ops.size()) {
    Enclose(program, Phase::kBackward, begin, FindRole(program, begin, EndsBackward));
  }
}

}  // namespace weir
