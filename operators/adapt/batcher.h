#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "framework/ir/emitter.h"
#include "operators/adapt/model_facts.h"

namespace weir::adapt {

// Rewrites block 0, which is valid for one batch size, so that it is valid for any.
//
// Every variable is either *common* or *batched*. A common one, such as a weight or a shape, keeps
// exactly the value that it has at the original batch size. A batched one holds a part for each
// example along one axis, and that part depends on no other example. Each op must be shown to keep
// this true, or else nothing is rewritten.
class Batcher {
 public:
  // `batch` is the size for which the scorer is valid.
  Batcher(EditableModel& scorer, int64_t batch);

  // Returns nothing on success. Otherwise it says what stands in the way, and changes nothing.
  std::optional<std::string> Run();

 private:
  struct Batching {
    size_t axis = 0;
    // The axis is [example, part], or if this is set [part, example].
    bool interleaved = false;

    friend bool operator==(const Batching&, const Batching&) = default;
  };
  using Outcome = std::optional<Batching>;

  // Each of these may write ops that come before `op`, and change `op`. It returns how the outputs
  // are batched, or nothing if it cannot tell.
  Outcome Visit(Op& op, Emitter& e);
  Outcome VisitLoop(Op& op, Emitter& e);
  Outcome VisitView(Op& op, Emitter& e);
  Outcome VisitReshape(Op& op, Emitter& e);
  Outcome VisitExpand(Op& op, Emitter& e);
  Outcome VisitSlice(Op& op, Emitter& e);
  Outcome VisitResize(Op& op, Emitter& e);
  Outcome VisitLookUp(Op& op, Emitter& e);
  // Makes `shape` or `size` give what it does at the original batch size.
  bool VisitSizes(Op& op, Emitter& e);

  Outcome PlaceAfterReshape(const Dims& in, Batching from, const Dims& out) const;
  // Makes a common operand fit any number of examples on an axis.
  bool Spread(std::string& variable, Batching batching, bool broadcasts, Emitter& e);
  bool IsUniform(const std::string& variable, size_t axis, int depth = 0) const;
  // The indices of a look-up in a batched table, as the first example has them.
  std::optional<std::string> IndicesOfOneExample(const Op& op, Emitter& e) const;

  Outcome BatchingOf(const std::string& variable) const;
  bool ReadsBatched(const Op& op) const;
  const Dims& DimsOf(const std::string& variable) const { return *facts_.dims(variable); }

  EditableModel& scorer_;
  int64_t batch_;
  const ModelFacts facts_;
  const Wiring wiring_;
  std::unordered_map<std::string, Batching> batched_;
  // The number of examples, as a list of one.
  std::string count_;
};

}  // namespace weir::adapt
