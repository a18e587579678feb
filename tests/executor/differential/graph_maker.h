#pragma once

#include <functional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "tests/executor/differential/sketch.h"

namespace weir::differential {

struct Trial {
  Feeds feeds;
  std::vector<Tensor> expected;
};

struct RandomGraph {
  Model model;
  // At different sizes, some of them 1 or 0.
  std::vector<Trial> trials;
};

// Grows a graph by trial and error. Each op is run on all trials as it is added, and dropped if it
// fails on one, so a motif needs no shape rules.
class GraphMaker {
 public:
  using Name = std::string;
  using Names = std::vector<Name>;
  using Filter = std::function<bool(const Name&)>;
  using Writer = std::function<Names(GraphMaker&, const Names&)>;

  explicit GraphMaker(unsigned seed);

  RandomGraph Make();

  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool OneIn(int64_t count) { return Below(count) == 0; }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }
  std::vector<int64_t> Permutation(int64_t size);

  // A visible value, most often a recent one, so that there are chains to fuse.
  Name Pick(const Filter& filter);
  Name PickFloats(int64_t least_rank = 0, int64_t most_rank = Shape::kMaxRank);
  // One with the dtype and shape of `other`, which it may be.
  Name PickLike(const Name& other);

  // The value in the first trial.
  const Tensor& Sample(const Name& name) const { return trials_[0].at(name); }
  int64_t Rank(const Name& name) const { return static_cast<int64_t>(Sample(name).shape().rank()); }
  // Whether no rounding has gone into it, so that it may be compared or truncated.
  bool IsExact(const Name& name) const { return !rounded_.contains(name); }

  Name Constant(const Tensor& value);
  Name Weights(const Shape& shape, float low = -0.5F, float high = 0.5F);
  Name Number(float value) { return Constant(Tensor::Scalar(value)); }
  Name Ints(const std::vector<int64_t>& values);

  // These throw an Error if the op fails, or if rounding could change its result by much.
  Name Call(std::string type, Names inputs, Attributes attributes = {});
  Names Append(Node node, size_t outputs);

  // `write` gets the block's maker and inputs that start as `like`, and returns the outputs.
  Body MakeBody(const Names& like, const Writer& write);
  void AddMotifs(int64_t count);
  int depth() const { return depth_; }

 private:
  Name NewName() { return "v" + std::to_string(++names_); }
  void AddInputs();

  std::mt19937 random_;
  Model model_;
  Body body_;
  std::vector<Values> trials_;
  Names visible_;
  std::set<Name> rounded_;
  int names_ = 0;
  int depth_ = 0;
};

// Writes one op, or a few that a pass might take for a composite.
void AddMotif(GraphMaker& maker);

}  // namespace weir::differential
