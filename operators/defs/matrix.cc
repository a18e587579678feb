#include "operators/defs/matrix.h"

#include <utility>

#include "operators/defs/defs.h"
#include "operators/defs/elementwise.h"
#include "operators/defs/epilogue.h"
#include "operators/defs/gradients.h"
#include "platform/fail.h"

namespace weir {
namespace {

// NumPy's matmul: a vector is a row on the left and a column on the right, and then loses that
// axis.
Dims ProductDims(Dims a, Dims b, bool transpose_a, bool transpose_b) {
  const bool a_is_vector = a.size() == 1;
  const bool b_is_vector = b.size() == 1;
  if (a_is_vector) a.insert(a.begin(), 1);
  if (b_is_vector) b.emplace_back(1);
  if (transpose_a && !a_is_vector) std::swap(a.back(), a[a.size() - 2]);
  if (transpose_b && !b_is_vector) std::swap(b.back(), b[b.size() - 2]);
  RequireEqual(a.back(), b[b.size() - 2], "the inner dimensions");
  Dims product = Broadcast({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  if (!a_is_vector) product.push_back(a[a.size() - 2]);
  if (!b_is_vector) product.push_back(b.back());
  return product;
}

void RequireMatrixOperands(const InferContext& c) {
  c.RequireNumbers();
  c.RequireRank(0, 1);
  c.RequireRank(1, 1);
}

int64_t MatmulFlops(const Problem& p) { return 2 * MatmulSizesOf(p).k * p.output().size(); }

OpDef MatmulOp() {
  return {
      .name = "matmul",
      .inputs = {{.name = "a", .weight = true}, {.name = "b", .weight = true}},
      .attributes = {{"transpose_a", false}, {"transpose_b", false}},
      .infer =
          [](InferContext& c) {
            RequireMatrixOperands(c);
            c.SetOutput(c.CommonDType(), ProductDims(c.dims(0), c.dims(1), c.flag("transpose_a"),
                                                     c.flag("transpose_b")));
          },
      .flops = MatmulFlops,
      .gradient = MatmulGradient,
  };
}

// activation(x @ weights + bias + residual), with the weights as [k, n], or [n, k] if transposed.
OpDef LinearOp() {
  return WithEpilogue({
      .name = "linear",
      .inputs = {{"x"}, {.name = "weights", .weight = true}},
      .attributes = {{"transpose_b", false}},
      .infer =
          [](InferContext& c) {
            RequireMatrixOperands(c);
            c.RequireRank(1, 2, 2);
            const Dims product = ProductDims(c.dims(0), c.dims(1), false, c.flag("transpose_b"));
            const bool bias = c.has_input(Epilogue::kBiasInput);
            InferEpilogue(c, bias ? Broadcast(product, c.dims(Epilogue::kBiasInput)) : product);
          },
      .flops = MatmulFlops,
      .decompose =
          [](const Problem& p, Emitter& e) {
            const std::vector<std::string>& in = p.op().inputs;
            // A library that refuses only the activation may still fuse the rest.
            if (const std::optional<FunctionCall> activation = ActivationOf(p)) {
              const std::string rest =
                  e.Call("linear", in, {{"transpose_b", p.flag("transpose_b")}});
              return e.Call(p.text("activation"), {rest}, AttributesOf(*activation));
            }
            std::string y =
                e.Call("matmul", {in[0], in[1]}, {{"transpose_b", p.flag("transpose_b")}});
            if (p.has_input(Epilogue::kBiasInput)) y = e.Call("add", {y, in[Epilogue::kBiasInput]});
            return EmitEpilogue(p, y, e);
          },
      .gradient = LinearGradient,
  });
}

// softmax(scale * q @ transpose(k) + mask) @ v, with NumPy's broadcasting of the leading axes.
// With `zero_nan_weights`, a row that is masked out whole gives zeros instead of NaN.
OpDef AttentionOp() {
  return {
      .name = "attention",
      .inputs = {{"q"}, {"k"}, {"v"}, {.name = "mask", .optional = true}},
      .attributes = {{"scale", 1.0, true},
                     {"zero_nan_weights", false},
                     {"interleaved_heads", false}},
      .infer = [](InferContext& c) { c.SetOutput(c.CommonFloatDType(), AttentionDims(c, 0)); },
      .flops =
          [](const Problem& p) {
            const Shape& k = p.shape(1);
            const Shape& out = p.output().shape;
            return 2 * AttentionScores(p, k, out) * (k[k.rank() - 1] + out[out.rank() - 1]);
          },
      .decompose =
          [](const Problem& p, Emitter& e) {
            std::vector<std::string> in = p.op().inputs;
            for (size_t i = 0; i < 3; ++i) in[i] = SwapHeads(p, in[i], e);
            std::string scores = e.Call("matmul", {in[0], in[1]}, {{"transpose_b", true}});
            scores = e.Call("mul", {scores, e.Scalar(p.dtype(), p.number("scale"))});
            if (p.has_input(3)) scores = e.Call("add", {scores, in[3]});
            std::string weights = e.Call("softmax", {scores});
            if (p.flag("zero_nan_weights")) {
              weights =
                  e.Call("where", {e.Call("is_nan", {weights}), e.Scalar(p.dtype(), 0), weights});
            }
            return SwapHeads(p, e.Call("matmul", {weights, in[2]}), e);
          },
      .gradient = AttentionGradient,
  };
}

// The axes before the last two, with ones in front up to `rank`.
Shape BatchOf(const Shape& shape, size_t rank) {
  const size_t own = shape.rank() > 2 ? shape.rank() - 2 : 0;
  Shape batch;
  for (size_t axis = own; axis < rank; ++axis) batch.push_back(1);
  for (size_t axis = 0; axis < own; ++axis) batch.push_back(shape[axis]);
  return batch;
}

}  // namespace

std::string SwapHeads(const OpView& attention, const std::string& variable, Emitter& emitter) {
  if (!attention.flag("interleaved_heads")) return variable;
  return emitter.Call("transpose", {variable}, {{"perm", HeadPermutation()}});
}

int64_t AttentionScores(const OpView& attention, const Shape& k, const Shape& y) {
  const int64_t keys = k[attention.flag("interleaved_heads") ? 1 : k.rank() - 2];
  return SizeOfAxes(y, 0, y.rank() - 1) * keys;
}

Dims AttentionDims(const InferContext& context, size_t first) {
  const bool interleaved = context.flag("interleaved_heads");
  const size_t most_rank = interleaved ? 4 : Shape::kMaxRank;
  const auto swapped = [&](Dims dims) {
    if (interleaved) std::swap(dims[1], dims[2]);
    return dims;
  };
  const auto operand = [&](size_t index) {
    context.RequireRank(first + index, interleaved ? 4 : 2, most_rank);
    return swapped(context.dims(first + index));
  };
  const Dims q = operand(0);
  Dims scores = ProductDims(q, operand(1), false, true);
  if (context.has_input(first + 3)) {
    context.RequireRank(first + 3, 0, most_rank);
    scores = Broadcast(scores, context.dims(first + 3));
  }
  return swapped(ProductDims(scores, operand(2), false, false));
}

MatmulSizes MatmulSizesOf(const Problem& problem) {
  const Shape& a = problem.shape(0);
  const Shape& b = problem.shape(1);
  MatmulSizes sizes;
  sizes.transpose_a = a.rank() > 1 && problem.op().type == "matmul" && problem.flag("transpose_a");
  sizes.transpose_b = b.rank() > 1 && problem.flag("transpose_b");
  sizes.k = a[a.rank() - (sizes.transpose_a ? 2 : 1)];
  if (a.rank() > 1) sizes.m = a[a.rank() - (sizes.transpose_a ? 1 : 2)];
  if (b.rank() > 1) sizes.n = b[b.rank() - (sizes.transpose_b ? 2 : 1)];
  if (b.rank() <= 2 && !sizes.transpose_a) {
    sizes.m = SizeOfAxes(a, 0, a.rank() - 1);
    return sizes;
  }
  const size_t batch_rank = std::max<size_t>({a.rank(), b.rank(), 2}) - 2;
  sizes.a_batch = BatchOf(a, batch_rank);
  sizes.b_batch = BatchOf(b, batch_rank);
  for (size_t axis = 0; axis < batch_rank; ++axis) {
    sizes.batch.push_back(sizes.a_batch[axis] == 1 ? sizes.b_batch[axis] : sizes.a_batch[axis]);
  }
  return sizes;
}

std::optional<Epilogue> MatmulEpilogueOf(const Problem& problem) {
  if (problem.op().type == "matmul") return Epilogue{};
  const int64_t columns = MatmulSizesOf(problem).n;
  Shape product = problem.shape(0);
  product[product.rank() - 1] = columns;
  if (problem.has_input(Epilogue::kBiasInput)) {
    const Operand& bias = problem.inputs[Epilogue::kBiasInput];
    const size_t rank = bias.shape.rank();
    const bool is_row = bias.size() == columns && (rank == 0 || bias.shape[rank - 1] == columns);
    if (!is_row || rank > product.rank()) return std::nullopt;
  }
  return EpilogueOf(problem, product);
}

void AddMatrixOps(OpRegistry& ops) {
  ops.Add(MatmulOp());
  ops.Add(LinearOp());
  ops.Add(AttentionOp());
  AddAttentionGradOp(ops);
}

}  // namespace weir
