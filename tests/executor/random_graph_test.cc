// Seeded random graphs must give the same results however they are planned.

#include <random>

#include "tests/support/models.h"

namespace weir {
namespace {

// Every value is an image of one shape, so any op can read any earlier one.
class GraphMaker {
 public:
  explicit GraphMaker(unsigned seed) : random_(seed), channels_(Below(2) == 0 ? 16 : 3) {}

  int64_t channels() const { return channels_; }

  Model Make() {
    values_ = {b_.Input("x", {DType::kF32, {"batch", channels_, "height", 5}})};
    AddOps(14);
    b_.Output(values_.back());
    for (int extra = Below(3); extra > 0; --extra) b_.Output(Pick());
    return b_.Build();
  }

 private:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }

  // Mostly the newest value, so that there are chains to fuse.
  std::string Pick() { return Below(3) > 0 ? values_.back() : values_[Below(values_.size())]; }

  std::string Weights(const Shape& shape, float low = -0.3F, float high = 0.3F) {
    return b_.Parameter("w" + std::to_string(++weights_),
                        RandomFloats(shape, random_(), low, high));
  }

  std::string Conv(const std::string& x, int64_t inputs, int64_t groups) {
    const int64_t pad = Below(2);
    return b_.Call("conv", {x, Weights({channels_, inputs / groups, 2 * pad + 1, 2 * pad + 1})},
                   {{"group", groups}, {"pads", {pad, pad, pad, pad}}});
  }

  Builder::Names Branch() {
    const size_t visible = values_.size();
    AddOps(Below(3));
    std::string result = Pick();
    values_.resize(visible);
    return {result};
  }

  std::string RandomOp() {
    const std::string x = Pick();
    const Attributes window = {{"kernel_shape", {3, 3}}, {"pads", {1, 1, 1, 1}}};
    switch (Below(16)) {
      case 0:
      case 1:
        return Conv(x, channels_, Below(3) == 0 ? channels_ : 1);
      case 2:
        return Conv(b_.Call("concat", {x, Pick()}, {{"axis", 1}}), 2 * channels_, 1);
      case 3:
        return b_.Call("batch_norm", {x, Weights({channels_}, 0.5, 1), Weights({channels_}),
                                      Weights({channels_}), Weights({channels_}, 1, 2)});
      case 4:
      case 5:
        return b_.Call(std::array{"relu", "tanh", "silu", "hard_swish", "identity"}[Below(5)], {x});
      case 6:
      case 7:
        return b_.Call(std::array{"add", "add", "sub", "max"}[Below(4)],
                       {x, values_[Below(values_.size())]});
      case 8:
        return b_.Call(
            Below(2) == 0 ? "add" : "mul",
            {Weights(std::array{Shape{channels_, 1, 1}, Shape{5}, Shape{}}[Below(3)], 0.5, 1), x});
      case 9:
        return b_.Call("mul", {x, b_.Call("sigmoid", {b_.Call("global_average_pool", {Pick()})})});
      case 10:
        return b_.Call(Below(2) == 0 ? "max_pool" : "average_pool", {x}, window);
      case 11:
        return b_.Call("matmul", {x, Weights({5, 5})});
      case 12:
        return b_.Call("softmax", {x}, {{"axis", 1 + 2 * Below(2)}});
      case 13:
        return b_.Call("reshape",
                       {b_.Call("neg", {b_.Call("flatten", {x})}), b_.Call("shape", {Pick()})},
                       {{"allowzero", true}});
      case 14:
        return b_.Call("sum", {x, Pick(), Pick()});
      default:
        return b_.If(
            b_.Constant(Tensor::Scalar(Below(2) == 0)), [&] { return Branch(); },
            [&] { return Branch(); })[0];
    }
  }

  void AddOps(int count) {
    for (int i = 0; i < count; ++i) values_.push_back(RandomOp());
  }

  std::mt19937 random_;
  int64_t channels_;
  Builder b_;
  std::vector<std::string> values_;
  int weights_ = 0;
};

std::vector<Override> RandomOverrides(const Program& program, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Override> overrides;
  for (const Block& block : program.blocks()) {
    for (const Op& op : block.ops) {
      if (random() % 2 == 0) overrides.push_back({op.name, random() % 2 == 0 ? "cpu" : "onednn"});
    }
  }
  return overrides;
}

TEST(RandomGraphs, AgreeWithAndWithoutPassesOnEveryMixOfLibraries) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    GraphMaker maker(seed);
    const Model model = maker.Make();
    const Executor plain(CPUPlace(), {.threads = 1, .opt_level = 0, .use_mkldnn = false});
    const Executor others[] = {
        Executor(CPUPlace(), {.threads = 1}),
        Executor(CPUPlace(), {.threads = 1, .use_mkldnn = true}),
        Executor(CPUPlace(), {.threads = 1, .overrides = RandomOverrides(model.program, seed)})};
    for (const auto& [batch, height] : {std::pair{2, 4}, {1, 1}, {0, 2}, {2, 4}}) {
      const Feeds feeds = {{"x", RandomFloats({batch, maker.channels(), height, 5}, seed)}};
      const std::vector<Tensor> expected = plain.Run(model.program, model.scope, feeds);
      for (const Executor& executor : others) {
        const std::vector<Tensor> actual = executor.Run(model.program, model.scope, feeds);
        for (size_t i = 0; i < expected.size(); ++i) {
          ASSERT_TRUE(AreClose(actual[i], expected[i], 1e-4))
              << "seed " << seed << ", executor " << &executor - others << ", output " << i;
        }
      }
    }
  }
}

}  // namespace
}  // namespace weir
