// What random graphs are made of. Many motifs resemble a pattern that a pass looks for, and differ
// from it at random in a way that the pass must notice.

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "tests/executor/differential/graph_maker.h"

namespace weir::differential {
namespace {

using Name = GraphMaker::Name;
using Names = GraphMaker::Names;
using Sizes = std::vector<int64_t>;

constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();

int64_t AnyAxis(GraphMaker& g, const Name& x) {
  if (g.Rank(x) == 0) throw Error("no axis");
  return g.Below(g.Rank(x)) - (g.OneIn(2) ? g.Rank(x) : 0);
}

int64_t SizeOf(GraphMaker& g, const Name& x, int64_t axis) {
  return g.Sample(x).shape()[axis < 0 ? axis + g.Rank(x) : axis];
}

Name DimensionOf(GraphMaker& g, const Name& x, int64_t axis) {
  return g.Call("gather", {g.Call("shape", {x}), g.Ints({axis})});
}

// A weight that broadcasts against x along one axis, or none, and may raise its rank.
Name WeightsFor(GraphMaker& g, const Name& x) {
  Shape shape;
  if (g.OneIn(8)) shape = {1, 1, 1};
  if (g.Rank(x) > 0 && !g.OneIn(4)) {
    const int64_t axis = g.Rank(x) == 4 && g.OneIn(2) ? 1 : g.Rank(x) - 1;
    shape.push_back(SizeOf(g, x, axis));
    for (int64_t rest = axis + 1; rest < g.Rank(x); ++rest) shape.push_back(1);
  }
  return g.Weights(shape, 0.5, 1);
}

Name EitherOrder(GraphMaker& g, const char* type, const Name& a, const Name& b) {
  return g.OneIn(2) ? g.Call(type, {a, b}) : g.Call(type, {b, a});
}

// Nearly always the value itself, where a pattern names it twice.
Name Again(GraphMaker& g, const Name& x) { return g.OneIn(8) ? g.PickLike(x) : x; }

Name Activate(GraphMaker& g, const Name& x) {
  if (g.OneIn(8)) return g.Call("clip", {x}, {{"min", -0.25}, {"max", 0.5}});
  return g.Call(g.OneOf({"relu", "relu", "tanh", "sigmoid", "silu", "hard_swish", "leaky_relu",
                         "gelu", "elu", "neg", "abs", "identity"}),
                {x});
}

void Epilogue(GraphMaker& g, Name y) {
  if (g.OneIn(2)) y = EitherOrder(g, "add", y, WeightsFor(g, y));
  if (g.OneIn(2)) y = EitherOrder(g, "add", y, g.OneIn(4) ? g.PickFloats() : g.PickLike(y));
  if (g.OneIn(2)) Activate(g, y);
}

void Unary(GraphMaker& g) { Activate(g, g.PickFloats()); }

void Binary(GraphMaker& g) {
  const Name x = g.PickFloats();
  const Name other = g.OneIn(3) ? WeightsFor(g, x) : g.OneIn(2) ? g.PickFloats() : g.PickLike(x);
  if (g.OneIn(6)) {
    g.Call("sum", {x, other, g.PickLike(x)});
  } else {
    EitherOrder(g, g.OneOf({"add", "add", "sub", "mul", "max", "min"}), x, other);
  }
}

Attributes Window(GraphMaker& g, int64_t size) {
  const int64_t pad = size / 2;
  if (g.OneIn(2)) return {{"pads", {pad, pad, pad, pad}}};
  return {{"pads", {g.Below(size), pad, pad, g.Below(size)}},
          {"strides", {1 + g.Below(2), 1 + g.Below(2)}}};
}

Name MaybePadded(GraphMaker& g, const Name& x) {
  return g.OneIn(5) ? g.Call("pad", {x, g.Ints({0, 0, 1, 1, 0, 0, 1, 1})}) : x;
}

Name BatchNorm(GraphMaker& g, const Name& x) {
  const Shape each = {SizeOf(g, x, 1)};
  return g.Call("batch_norm", {x, g.Weights(each, 0.5, 1), g.Weights(each), g.Weights(each),
                               g.Weights(each, 1, 2)});
}

void Convolution(GraphMaker& g) {
  const Name x = MaybePadded(g, g.PickFloats(4, 4));
  const int64_t channels = SizeOf(g, x, 1);
  if (channels == 0) throw Error("no channels");
  const int64_t groups = g.OneIn(4) ? channels : 1;
  const int64_t filters = groups > 1 || g.OneIn(2) ? channels : g.OneOf<int64_t>({1, 8, 16, 24});
  const auto size = g.OneOf<int64_t>({1, 3});
  const float bound = 1 / std::sqrt(static_cast<float>(size * size * channels) / groups);
  Name weights = g.Weights({filters, channels / groups, size, size}, -bound, bound);
  if (g.OneIn(6)) weights = g.Call("mul", {weights, g.Call("reduce_max", {"row"})});
  Attributes attributes = Window(g, size);
  attributes["group"] = groups;
  // Two convolutions may share their filters, of which only one is scaled by a batch norm.
  for (int count = g.OneIn(5) ? 2 : 1; count > 0; --count) {
    const Name y = g.Call("conv", {x, weights, g.OneIn(2) ? g.Weights({filters}) : ""}, attributes);
    Epilogue(g, g.OneIn(3) ? BatchNorm(g, y) : y);
  }
}

void Pooling(GraphMaker& g) {
  const Name x = g.PickFloats(4, 4);
  if (g.OneIn(4)) {
    const Name mean = g.OneIn(2) ? g.Call("global_average_pool", {x})
                                 : g.Call("reduce_mean", {x, g.Ints({2, -1})});
    g.Call("mul", {Again(g, x), g.Call("sigmoid", {mean})});
  } else if (g.OneIn(4)) {
    BatchNorm(g, x);
  } else if (g.OneIn(4)) {
    g.Call("resize", {x, "", g.Constant(Tensor::FromValues<float>({4}, {1, 1, 2, 1}))},
           {{"mode", g.OneOf({"nearest", "linear"})}});
  } else {
    Attributes attributes = Window(g, 3);
    attributes["kernel_shape"] = {3, 3};
    attributes["ceil_mode"] = g.OneIn(3);
    g.Call(g.OneOf({"max_pool", "average_pool"}), {MaybePadded(g, x)}, attributes);
  }
}

void Product(GraphMaker& g) {
  const Name x = g.PickFloats(1);
  if (g.OneIn(4)) {
    g.Call("matmul", {x, g.PickLike(x)}, {{g.OneIn(2) ? "transpose_a" : "transpose_b", true}});
    return;
  }
  const int64_t depth = SizeOf(g, x, -1);
  const int64_t columns = g.OneIn(2) ? depth : g.OneOf<int64_t>({0, 1, 4, 8, 17});
  const bool transposed = g.OneIn(3);
  const Name weights = g.Weights(transposed ? Shape{columns, depth} : Shape{depth, columns});
  Epilogue(g, g.Call("matmul", {x, weights}, {{"transpose_b", transposed}}));
}

void WrittenOutActivation(GraphMaker& g) {
  const Name x = g.PickFloats();
  if (g.OneIn(3)) {
    EitherOrder(g, "mul", Again(g, x), g.Call("sigmoid", {x}));
    return;
  }
  // A constant of rank 5 raises the result's rank, which a fused op would not.
  const Name one = g.OneIn(8) ? g.Weights({1, 1, 1, 1, 1}, 1, 1) : g.Number(1);
  const Name scaled =
      g.Call("div", {x, g.Number(g.OneIn(8) ? 1.5F : std::numbers::sqrt2_v<float>)});
  const Name sum = EitherOrder(g, "add", g.Call("erf", {scaled}), one);
  EitherOrder(g, "mul", EitherOrder(g, "mul", Again(g, x), sum), g.Number(0.5));
}

void Normalization(GraphMaker& g) {
  Name x = g.PickFloats(1);
  const int64_t axis = g.OneIn(3) ? AnyAxis(g, x) : -1;
  const auto mean = [&](const Name& values) {
    return g.Call("reduce_mean", {values, g.Ints({g.OneIn(8) ? AnyAxis(g, values) : axis})},
                  {{"keepdims", !g.OneIn(10)}});
  };
  // A large epsilon bounds what a small variance does to rounding errors.
  constexpr float kEpsilon = 0.125;
  if (g.OneIn(3)) {
    x = g.Call(g.OneOf({"layer_norm", "rms_norm"}), {x}, {{"axis", axis}, {"epsilon", kEpsilon}});
  } else {
    if (g.OneIn(2)) x = g.Call("sub", {x, mean(Again(g, x))});
    const Name squares = g.OneIn(2) ? g.Call("mul", {x, x}) : g.Call("pow", {x, g.Number(2)});
    const Name root = g.Call("sqrt", {g.Call("add", {mean(squares), g.Number(kEpsilon)})});
    x = g.Call("div", {Again(g, x), root});
  }
  if (g.OneIn(2)) x = EitherOrder(g, "mul", x, WeightsFor(g, x));
  if (g.OneIn(2)) EitherOrder(g, "add", x, WeightsFor(g, x));
}

void Attention(GraphMaker& g) {
  Names qkv = {g.PickFloats(2)};
  for (int i = 0; i < 2; ++i) qkv.push_back(g.OneIn(6) ? g.PickFloats(2) : g.PickLike(qkv[0]));
  const bool has_heads = g.Rank(qkv[0]) == 4 && g.OneIn(2);
  const Attributes heads = {{"perm", {0, 2, 1, 3}}};
  for (Name& operand : qkv) {
    if (has_heads) operand = g.Call("transpose", {operand}, heads);
  }
  Name scores = g.Call("matmul", {qkv[0], qkv[1]}, {{"transpose_b", true}});
  if (g.OneIn(2)) scores = g.Call("mul", {scores, g.Number(g.OneOf({0.25F, -0.5F, 0.F}))});
  if (g.OneIn(2)) {
    const Name keys = g.Call("reduce_sum", {g.Call("tanh", {scores}), g.Ints({-2})});
    scores = EitherOrder(g, "add", scores, g.OneIn(2) ? keys : WeightsFor(g, scores));
  }
  Name weights = g.Call("softmax", {scores}, {{"axis", g.OneIn(6) ? -2 : -1}});
  if (g.OneIn(4)) weights = g.Call("where", {g.Call("is_nan", {weights}), g.Number(0), weights});
  const Name mixed = g.Call("matmul", {weights, qkv[2]});
  if (has_heads) g.Call("transpose", {mixed}, heads);
}

void AlongAxis(GraphMaker& g) {
  const Name x = g.PickFloats(1);
  const int64_t axis = AnyAxis(g, x);
  if (g.OneIn(2)) {
    g.Call(g.OneOf({"softmax", "log_softmax"}), {x}, {{"axis", axis}});
  } else if (g.OneIn(4)) {
    g.Call("cumsum", {x, g.Constant(Tensor::Scalar(axis))});
  } else {
    g.Call(g.OneOf({"reduce_sum", "reduce_mean", "reduce_max"}), {x, g.Ints({axis})},
           {{"keepdims", g.OneIn(2)}});
  }
}

Name PickAny(GraphMaker& g) {
  return g.OneIn(4) ? g.Pick([](const Name&) { return true; }) : g.PickFloats();
}

void View(GraphMaker& g) {
  const Name x = PickAny(g);
  switch (g.Below(6)) {
    case 0:
      g.Call("unsqueeze", {x, g.Ints({g.Below(g.Rank(x) + 1)})});
      break;
    case 1:
      g.Call("squeeze", {x, g.OneIn(2) ? g.Ints({AnyAxis(g, x)}) : ""});
      break;
    case 2:
      g.Call("reshape", {x, g.Ints(g.OneOf<Sizes>({{-1}, {0, -1}, {0, 0, -1}, {0, 2, -1, 2}}))});
      break;
    case 3:
      g.Call("reshape",
             {x, g.Call("concat",
                        {DimensionOf(g, x, AnyAxis(g, x)), g.Ints({-1}), DimensionOf(g, x, -1)},
                        {{"axis", 0}})});
      break;
    default: {
      const Name flat = g.Call("flatten", {x}, {{"axis", g.Below(g.Rank(x) + 1)}});
      g.Call("reshape", {g.OneIn(2) ? Activate(g, flat) : flat, g.Call("shape", {g.PickLike(x)})},
             {{"allowzero", !g.OneIn(4)}});
    }
  }
}

void Transposes(GraphMaker& g) {
  Name x = PickAny(g);
  do {
    x = g.Call("transpose", {x}, {{"perm", g.Permutation(g.Rank(x))}});
  } while (g.OneIn(2));
}

void Movement(GraphMaker& g) {
  const Name x = PickAny(g);
  const int64_t axis = AnyAxis(g, x);
  const Attributes along = {{"axis", axis}};
  const auto bound = [&] {
    return g.Ints({g.OneOf<int64_t>({0, 0, 1, 2, -1, kEnd, kEnd, -kEnd})});
  };
  switch (g.Below(7)) {
    case 0:
      g.Call("concat", g.OneIn(6) ? Names{x} : Names{x, g.PickLike(x)}, along);
      break;
    case 1:
      g.Append({{"split", {x}, {}, along}}, 1 + g.Below(2));
      break;
    case 2:
      g.Call("gather", {x, g.OneIn(2) ? "indices" : g.Ints({-1, 0})}, along);
      break;
    case 3:
      g.Call("pad", {x, g.Ints({g.Below(3) - 1, g.Below(3)}), "", g.Ints({axis})},
             {{"mode", g.OneOf({"constant", "edge", "reflect"})}});
      break;
    case 4:
      g.Call("expand", {x, g.Call("shape", {g.PickFloats()})});
      break;
    default:
      g.Call("slice", {x, bound(), bound(), g.Ints({axis}), g.Ints({g.OneOf({1, 1, 2, -1})})});
  }
}

// An integer scalar or vector, from sizes or from data.
Name Integer(GraphMaker& g) {
  if (g.OneIn(3)) return g.Call("unsqueeze", {"count", g.Ints({0})});
  const Name x = g.PickFloats(1);
  Name size = DimensionOf(g, x, AnyAxis(g, x));
  if (g.OneIn(3)) {
    const Name narrow = g.Call("cast", {size}, {{"to", g.OneOf({"i32", "u8", "bool", "f32"})}});
    size = g.Call("cast", {narrow}, {{"to", "i64"}});
  }
  if (g.OneIn(2)) return size;
  const Name other = g.OneIn(2) ? g.Ints({g.OneOf({-2, 0, 1, 2, 3})}) : DimensionOf(g, x, 0);
  return EitherOrder(g, g.OneOf({"add", "sub", "mul", "div", "mod", "min", "max"}), size, other);
}

void ComputedShape(GraphMaker& g) {
  const Name x = g.PickFloats(1);
  const Name size = Integer(g);
  switch (g.Below(4)) {
    case 0:
      g.Call("constant_of_shape", {g.Call("concat", {size, DimensionOf(g, x, -1)}, {{"axis", 0}})},
             {{"value", Tensor::Scalar(0.5F)}});
      break;
    case 1: {
      const Name positions =
          g.Call("range", {g.Constant(Tensor::Scalar<int64_t>(0)), g.Call("squeeze", {size}),
                           g.Constant(Tensor::Scalar<int64_t>(1))});
      g.Call("cast", {positions}, {{"to", "f32"}});
      break;
    }
    case 2:
      g.Call("slice", {x, size, g.Ints({kEnd}), g.Ints({AnyAxis(g, x)})});
      break;
    default:
      g.Call("slice", {x, g.Ints({0}), size, g.Ints({AnyAxis(g, x)})});
  }
}

void OtherTypes(GraphMaker& g) {
  const Name x = g.Pick([&](const Name& name) { return g.IsExact(name); });
  if (g.OneIn(2)) {
    const Name mask = g.Call(g.OneOf({"less", "equal"}), {x, g.PickLike(x)});
    const Name y = g.PickFloats();
    g.Call("where", {g.OneIn(3) ? g.Call("not", {mask}) : mask, y, g.PickLike(y)});
    return;
  }
  const char* type = g.OneOf({"f64", "i32", "i8", "bool", "f32"});
  Name y = g.Call("cast", {x}, {{"to", type}});
  if (g.OneIn(2)) y = g.Call(g.OneOf({"add", "mul", "max"}), {y, y});
  g.Call("cast", {y}, {{"to", "f32"}});
}

Name Condition(GraphMaker& g) {
  if (g.OneIn(5)) return g.Constant(Tensor::Scalar(g.OneIn(2)));
  return g.Call("less", {Integer(g), g.Ints({2 + g.Below(2)})});
}

// The two branches may return different shapes, or the values that they captured.
void Branches(GraphMaker& g) {
  if (g.depth() > 1) throw Error("too deep");
  const Name condition = Condition(g);
  const size_t results = 1 + g.Below(2);
  const auto branch = [&](GraphMaker& inner, const Names&) {
    inner.AddMotifs(inner.Below(3));
    Names outputs(results);
    for (Name& output : outputs) output = inner.PickFloats();
    return outputs;
  };
  g.Append({Op{"if", {condition}}, {g.MakeBody({}, branch), g.MakeBody({}, branch)}}, results);
}

// The state may stay, grow, or change places.
void Loop(GraphMaker& g) {
  if (g.depth() > 1) throw Error("too deep");
  const Name trips = g.Call("min", {Integer(g), g.Ints({3})});
  const Name first = g.PickFloats();
  const Names state = {g.Ints({0}), first, g.OneIn(2) ? g.PickLike(first) : g.PickFloats()};
  const auto body = [&](GraphMaker& inner, const Names& now) {
    inner.AddMotifs(inner.Below(4));
    Names next = {"", inner.Call("add", {now[0], inner.Ints({1})}), inner.PickLike(now[1]),
                  inner.PickLike(now[2])};
    next[0] = inner.Call("less", {next[1], trips});
    if (inner.OneIn(3)) next[2] = inner.Call("concat", {now[1], first}, {{"axis", -1}});
    if (inner.OneIn(4)) std::swap(next[2], next[3]);
    return next;
  };
  const Name condition = g.Call("less", {state[0], trips});
  g.Append({Op{"while", {condition, state[0], state[1], state[2]}}, {g.MakeBody(state, body)}}, 3);
}

}  // namespace

void AddMotif(GraphMaker& maker) {
  maker.OneOf({Unary,         Binary,    Binary,    Convolution,   Convolution,
               Convolution,   Pooling,   Product,   Product,       WrittenOutActivation,
               Normalization, Attention, AlongAxis, View,          View,
               Transposes,    Movement,  Movement,  ComputedShape, OtherTypes,
               Branches,      Loop})(maker);
}

}  // namespace weir::differential
