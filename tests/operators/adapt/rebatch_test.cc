// A re-batched model must give for each example what the original gives for it.

#include <gmock/gmock.h>

#include <numeric>

#include "tests/operators/adapt/support.h"
#include "tests/support/expect_error.h"

namespace weir::onnx_test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

// Runs the original on `batch` examples at a time, and the scorer on all but the last at once.
::testing::AssertionResult AgreesOnEachExample(const Model& model, const AdaptedModel& adapted,
                                               Shape shape) {
  const Shape piece = shape;
  shape[0] *= 4;
  const Tensor x = Random(shape);
  std::vector<float> expected;
  for (int64_t start = 0; start < x.size(); start += piece.element_count()) {
    const Tensor y = Output(model, Tensor::Borrow(DType::kF32, piece, &x.values<float>()[start]));
    expected.insert(expected.end(), y.values<float>().begin(), y.values<float>().end());
  }
  expected.resize(expected.size() / shape[0] * (shape[0] - 1));
  --shape[0];
  const Tensor scores = Scores(adapted, Tensor::Borrow(DType::kF32, shape, x.data()));
  if (scores.shape()[0] != shape[0]) return ::testing::AssertionFailure() << ToString(scores);
  return Close(scores, expected);
}

AdaptedModel AdaptAsItIs(const Model& model) {
  return Adapt(model, {.loss = Loss::kMeanSquaredError});
}

// A chain of ops on the latest value, which starts as x times a weight.
class Chain {
 public:
  explicit Chain(const Dims& input) {
    graph_.Input("x", F32(input));
    Then("MatMul", {Add(Random({input.back().value(), input.back().value()}))});
  }

  std::string Add(const Tensor& value) {
    std::string name = "c" + std::to_string(++count_);
    graph_.Initializer(name, value);
    return name;
  }
  std::string Call(const std::string& type, const Names& inputs, const Settings& settings = {}) {
    std::string name = "v" + std::to_string(++count_);
    graph_.Node(type, inputs, {name}, settings);
    return name;
  }
  Chain& Then(const std::string& type, Names others = {}, const Settings& settings = {}) {
    others.insert(others.begin(), last_);
    last_ = Call(type, others, settings);
    return *this;
  }
  Chain& With(const std::string& type, const Ints& list, const Settings& settings = {}) {
    return Then(type, {Add(List(list))}, settings);
  }
  const std::string& last() const { return last_; }
  Model Import() const { return GraphMaker(graph_).Output(last_).Import(); }

 private:
  GraphMaker graph_;
  std::string last_ = "x";
  int count_ = 0;
};

void ExpectRebatched(const Chain& chain, const Shape& input) {
  const Model model = chain.Import();
  const AdaptedModel adapted = AdaptAsItIs(model);
  ASSERT_EQ(adapted.fixed_batch, 0) << adapted.notices.back();
  EXPECT_EQ(adapted.model.program.inputs(), model.program.inputs());
  EXPECT_TRUE(AgreesOnEachExample(model, adapted, input));
}

// Attention as PyTorch's MultiheadAttention writes it, with the tokens before the batch.
TEST(Rebatch, MergedAndInterleavedAxes) {
  for (const int64_t n : {1, 2}) {
    Chain c({n, 5, 6});
    c.Then("Transpose", {}, {{"perm", Ints{1, 0, 2}}}).With("Reshape", {5, n * 3, 2});
    const std::string heads = c.Then("Transpose", {}, {{"perm", Ints{1, 0, 2}}}).last();
    c.Then("MatMul", {c.Call("Transpose", {heads}, {{"perm", Ints{0, 2, 1}}})}).Then("Softmax");
    c.Then("MatMul", {heads}).Then("Transpose", {}, {{"perm", Ints{1, 0, 2}}});
    c.With("Reshape", {5 * n, 6}).Then("Gemm", {c.Add(Random({6, 4}))}).With("Reshape", {5, n, 4});
    ExpectRebatched(c.With("ReduceMean", {0}, {{"keepdims", 0}}), {n, 5, 6});
  }
}

TEST(Rebatch, TokensAndPositionsOfTheExportedBatch) {
  for (const int64_t n : {1, 3}) {
    Chain c({n, 4, 2});
    const std::string ids = c.Call("Expand", {c.Add(List({3, 2, 1, 0})), c.Add(List({n, 4}))});
    c.Then("Add", {c.Call("Gather", {c.Add(Random({4, 2})), ids})});
    c.Then("Concat", {c.Call("Expand", {c.Add(Random({1, 1, 2})), c.Add(List({n, 1, 2}))})},
           {{"axis", 1}});
    c.Then("Slice", {c.Add(List({0, 1})), c.Add(List({n, 5}))});
    ExpectRebatched(c.With("Unsqueeze", {1}).With("Expand", {n, 2, 4, 2}), {n, 4, 2});
  }
}

TEST(Rebatch, MasksThatAreReadByIndex) {
  ExpectRebatched(Chain({1, 3}).With("Reshape", {-1}).With("Gather", {2, 0}), {1, 3});
  Chain flat({2, 3});
  flat.With("Reshape", {-1}).Then("Gather", {flat.Add(Longs({2, 2}, {2, 0, 5, 3}))});
  ExpectRebatched(flat, {2, 3});
  Chain pairs({2, 3});
  ExpectRebatched(pairs.Then("GatherND", {pairs.Add(Longs({2, 1, 2}, {0, 2, 1, 2}))}), {2, 3});
  Chain swapped({2, 3});
  swapped.Then("GatherND", {swapped.Add(Longs({2, 1, 2}, {1, 2, 0, 2}))});
  EXPECT_EQ(AdaptAsItIs(swapped.Import()).fixed_batch, 2);
}

TEST(Rebatch, ImagesThatAreResized) {
  for (const int64_t n : {1, 2}) {
    const auto resized = [&](const Tensor& list, Settings settings = {}) {
      Chain c({n, 2, 3, 4});
      settings.emplace("mode", "linear");
      const bool are_sizes = list.dtype() == DType::kI64;
      return c.Then("Resize", are_sizes ? Names{"", "", c.Add(list)} : Names{"", c.Add(list)},
                    settings);
    };
    ExpectRebatched(resized(List({n, 2, 6, 5})), {n, 2, 3, 4});
    ExpectRebatched(resized(List({6, 5}), {{"axes", Ints{2, 3}}}), {n, 2, 3, 4});
    ExpectRebatched(resized(List({5, n}), {{"axes", Ints{-1, 0}}}), {n, 2, 3, 4});
    ExpectRebatched(resized(Floats({4}, {1, 1, 2, 2})), {n, 2, 3, 4});
    // Both keep this number of examples, but would not keep another.
    EXPECT_EQ(AdaptAsItIs(resized(Floats({4}, {1.25, 1, 2, 2})).Import()).fixed_batch, n);
    const Chain in_proportion =
        resized(List({n, 2, 6, 8}), {{"keep_aspect_ratio_policy", "not_larger"}});
    EXPECT_EQ(AdaptAsItIs(in_proportion.Import()).fixed_batch, n);
  }
}

TEST(Rebatch, OpenLengthsStayOpen) {
  Chain c({1, "tokens", 4});
  const std::string sizes = c.Call("Shape", {c.last()});
  c.With("Reshape", {-1, 4}).Then("Gemm", {c.Add(Random({4, 4}, 1))}).Then("Reshape", {sizes});
  for (const int64_t tokens : {1, 5}) ExpectRebatched(c, {1, tokens, 4});
}

TEST(Rebatch, ALengthThatIsComputed) {
  Chain c({1, "tokens", 4});
  const std::string tokens = c.Call("Abs", {c.Call("Shape", {"x"}, {{"start", 1}, {"end", 2}})});
  const auto tokens_and = [&](const Ints& others) {
    return c.Call("Concat", {tokens, c.Add(List(others))}, {{"axis", 0}});
  };
  c.Then("Transpose", {}, {{"perm", Ints{1, 0, 2}}}).Then("Reshape", {tokens_and({4})});
  c.Then("Softmax").Then("Reshape", {tokens_and({1, 4})}).With("ReduceSum", {0}, {{"keepdims", 0}});
  ExpectRebatched(c, {1, 5, 4});
}

TEST(Rebatch, AnOutputThatLostItsFirstAxis) {
  ExpectRebatched(Chain({1, 3}).Then("Squeeze"), {1, 3});
  ExpectRebatched(Chain({1, 1}).Then("Squeeze"), {1, 1});
  ExpectRebatched(Chain({"n", 3}).Then("Squeeze"), {1, 3});
}

TEST(Rebatch, ABatchThatIsDeclaredOpenButBakedIn) {
  ExpectRebatched(Chain({"n", 2, 3}).With("Reshape", {1, -1}), {1, 2, 3});
  ExpectRebatched(Chain({"n", 2, 3}).With("Reshape", {2, 6}), {2, 2, 3});
  // This runs at any size, and would mix the examples without a word.
  Chain c({"n", 2, 3});
  c.With("Reshape", {1, -1, 3}).Then("Softmax", {}, {{"axis", 1}}).With("Reshape", {-1, 6});
  ExpectRebatched(c, {1, 2, 3});
  EXPECT_TRUE(AdaptAsItIs(Chain({"n", 2, 3}).With("Reshape", {-1, 6}).Import()).notices.empty());
}

TEST(Rebatch, WhatMixesExamplesKeepsItsBatch) {
  const AdaptedModel mixed = AdaptAsItIs(Chain({4, 3}).Then("Softmax", {}, {{"axis", 0}}).Import());
  EXPECT_EQ(mixed.fixed_batch, 4);
  EXPECT_THAT(mixed.notices, Contains(HasSubstr("softmax")));
  Chain rows({4, 3});
  EXPECT_EQ(AdaptAsItIs(rows.Then("Add", {rows.Add(Random({4, 3}))}).Import()).fixed_batch, 4);
}

TEST(Rebatch, ABatchThatIsBakedIntoABranch) {
  const auto branch = [](const Ints& target) {
    GraphMaker g;
    g.Initializer("target", List(target)).Node("Reshape", {"h", "target"}, {"r"});
    return g.Output("r").graph();
  };
  for (const int64_t first : {1, -1}) {
    GraphMaker g;
    g.Input("x", F32({"n", 3})).Input("flag", {DType::kBool, {}}).Initializer("w", Random({3, 3}));
    g.Node("MatMul", {"x", "w"}, {"h"}).Output("y");
    g.Node("If", {"flag"}, {"y"},
           {{"then_branch", branch({first, 3})}, {"else_branch", branch({-1, 3})}});
    EXPECT_EQ(AdaptAsItIs(g.Import()).fixed_batch, first == 1 ? 1 : 0);
  }
}

TEST(Rebatch, InputsMustAgreeOnTheirBatch) {
  GraphMaker g;
  g.Input("x", F32({1, 3})).Input("state", F32({2, 3})).Initializer("w", Random({3, 3}));
  g.Node("MatMul", {"x", "w"}, {"y"}).Output("y");
  EXPECT_TRUE(FailsWith([&] { Adapt(g.Import(), {}); }, {"\"x\" and \"state\" have 1 and 2"}));
}

// Appends ops on any axis, that of the examples included.
class RandomChain {
 public:
  RandomChain(unsigned seed, const Shape& input)
      : engine_(seed),
        chain_(Dims(input.begin(), input.end())),
        sizes_(input.begin(), input.end()) {
    for (int64_t steps = 1 + Below(5); steps > 0; --steps) {
      Step();
      const Shape shape = Output(chain_.Import(), Random(input)).shape();
      sizes_.assign(shape.begin(), shape.end());
    }
    const int64_t total = Shape(sizes_).element_count();
    if (total % input[0] == 0) chain_.With("Reshape", {input[0], -1});
  }

  Model Import() const { return chain_.Import(); }

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(engine_() % limit); }

  void Reshape() {
    Ints target;
    int64_t left = Shape(sizes_).element_count();
    for (int64_t axes = Below(4); axes > 0; --axes) {
      const int64_t size = 1 + Below(4);
      if (left % size == 0) left /= target.emplace_back(size);
    }
    target.push_back(left);
    if (Below(3) == 0) target[Below(std::ssize(target))] = -1;
    if (target[0] == sizes_[0] && Below(2) == 0) target[0] = 0;
    chain_.With("Reshape", target);
  }

  void Step() {
    const int64_t rank = std::ssize(sizes_);
    const int axis = static_cast<int>(Below(rank));
    const std::string x = chain_.last();
    Ints list(rank, 1);
    Chain& c = chain_;
    switch (Below(18)) {
      case 0:
        std::iota(list.begin(), list.end(), 0);
        std::swap(list[axis], list[Below(rank)]);
        c.Then("Transpose", {}, {{"perm", list}});
        break;
      case 1:
        c.Then("Softmax", {}, {{"axis", axis}});
        break;
      case 2:
        c.With("ReduceSum", {axis}, {{"keepdims", static_cast<int>(rank == 1 || Below(2) == 0)}});
        break;
      case 3:
        list[axis] = sizes_[axis];
        c.Then("Add", {c.Add(Random(Shape(list)))});
        break;
      case 4:
        c.Then("MatMul", {c.Add(Random({sizes_.back(), 1 + Below(3)}))});
        break;
      case 5:
        c.Then("Concat", {Below(2) == 0 ? x : c.Add(Random(Shape(sizes_)))}, {{"axis", axis}});
        break;
      case 6:
        c.Then("Slice",
               {c.Add(List({0})), c.Add(List({1 + Below(sizes_[axis])})), c.Add(List({axis}))});
        break;
      case 7:
        c.With("Gather", {Below(sizes_[axis]), -1}, {{"axis", axis}});
        break;
      case 8:
        rank > 1 && sizes_[axis] == 1 ? c.With("Squeeze", {axis}) : c.With("Unsqueeze", {axis});
        break;
      case 9:
        c.Then("Flatten", {}, {{"axis", axis}});
        break;
      case 10:
        list[axis] = sizes_[axis] == 1 ? 2 : sizes_[axis];
        c.With(Below(2) == 0 ? "Expand" : "Tile", list);
        break;
      case 11:
        c.Then("CumSum", {c.Add(Tensor::Scalar(int64_t{axis}))});
        break;
      case 12:
        c.Then("Div", {c.Call("Cast", {c.Call("Size", {x})}, {{"to", 1}})});
        break;
      case 13:
        c.Then("Pad", {c.Add(List({1, 0})), "", c.Add(List({axis}))});
        break;
      case 14:
        Reshape();
        c.Then("Reshape", {c.Call("Shape", {x})}).Then("Mul", {x});
        break;
      default:
        Reshape();
    }
  }

  std::mt19937 engine_;
  Chain chain_;
  Ints sizes_;
};

TEST(Rebatch, RandomChainsAgreeWithTheOriginalOrKeepTheirBatch) {
  constexpr unsigned kChains = 600;
  unsigned rebatched = 0;
  for (unsigned seed = 0; seed < kChains; ++seed) {
    const Shape input = {seed % 3 == 0 ? 2 : 1, 2 + seed % 2, 4};
    const Model model = RandomChain(seed, input).Import();
    const AdaptedModel adapted = AdaptAsItIs(model);
    if (adapted.fixed_batch == 0) {
      ++rebatched;
      ASSERT_TRUE(AgreesOnEachExample(model, adapted, input)) << "seed " << seed;
    } else {
      ASSERT_EQ(adapted.fixed_batch, input[0]);
      ASSERT_TRUE(
          Close(Scores(adapted, Random(input)), ValuesAs<float>(Output(model, Random(input)))));
    }
  }
  EXPECT_GT(rebatched, kChains / 4);
  EXPECT_LT(rebatched, kChains * 9 / 10);
}

}  // namespace
}  // namespace weir::onnx_test
