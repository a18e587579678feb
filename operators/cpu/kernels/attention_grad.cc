#include "operators/cpu/kernels/attention_grad.h"

#include <utility>

#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

constexpr int64_t kMostQueriesAtOnce = 64;

}  // namespace

AttentionGrad::AttentionGrad(const Params& params)
    : params_(params),
      threads_(ThreadsFor(params.heads * params.queries * params.keys * 20, params.threads)),
      queries_at_once_(std::min(params.queries, kMostQueriesAtOnce)) {
  const Params& p = params;
  const auto take = [&](int64_t floats) {
    return std::exchange(at_.end, at_.end + CeilDiv(floats, 16) * 16);
  };
  at_.transposed_keys = take(PackedSize(p.key_size, p.keys));
  at_.transposed_values = take(PackedSize(p.value_size, p.keys));
  at_.keys = take(PackedSize(p.keys, p.key_size));
  at_.weights = take(queries_at_once_ * p.keys);
  at_.by_scores = take(queries_at_once_ * p.keys);
  at_.transposed_block = take(queries_at_once_ * p.keys);
  at_.block_panels = take(PackedSize(queries_at_once_, std::max(p.key_size, p.value_size)));
}

size_t AttentionGrad::scratch_bytes() const { return threads_ * at_.end * sizeof(float); }

void AttentionGrad::Run(const KernelArgs& args) const {
  ParallelFor(params_.heads, threads_, [&](int64_t first, int64_t last, int thread) {
    float* scratch = static_cast<float*>(args.scratch) + thread * at_.end;
    for (int64_t head = first; head < last; ++head) RunHead(args, head, scratch);
  });
}

void AttentionGrad::Multiply(int64_t m, int64_t n, int64_t k, Rows<const float> a,
                             const float* panels, Rows<float> c, bool adds) {
  Simd().gemm({.m = m,
               .n = n,
               .k = k,
               .a = a.first,
               .a_stride = a.stride,
               .panels = panels,
               .c = c.first,
               .c_stride = c.stride,
               .residual = adds ? c.first : nullptr});
}

void AttentionGrad::RunHead(const KernelArgs& args, int64_t head, float* scratch) const {
  const Params& p = params_;
  const float* k = args.input<float>(2) + p.k.OffsetOf(head);
  const float* v = args.input<float>(3) + p.v.OffsetOf(head);
  PackPanels(k, p.k.row_stride, 1, p.keys, p.key_size, scratch + at_.keys);
  PackPanels(k, 1, p.k.row_stride, p.key_size, p.keys, scratch + at_.transposed_keys);
  PackPanels(v, 1, p.v.row_stride, p.value_size, p.keys, scratch + at_.transposed_values);
  for (int64_t query = 0; query < p.queries; query += queries_at_once_) {
    RunQueries(args, head, query, scratch);
  }
}

void AttentionGrad::RunQueries(const KernelArgs& args, int64_t head, int64_t query,
                               float* scratch) const {
  const Params& p = params_;
  const int64_t rows = std::min(queries_at_once_, p.queries - query);
  const Rows<const float> dy{args.input<float>(0) + p.y.OffsetOf(head, query), p.y.row_stride};
  const Rows<const float> q{args.input<float>(1) + p.q.OffsetOf(head, query), p.q.row_stride};
  const Rows<float> dq{args.output<float>(0) + p.q.OffsetOf(head, query), p.q.row_stride};
  const Rows<float> dk{args.output<float>(1) + p.k.OffsetOf(head), p.k.row_stride};
  const Rows<float> dv{args.output<float>(2) + p.v.OffsetOf(head), p.v.row_stride};
  float* weights = scratch + at_.weights;
  float* by_scores = scratch + at_.by_scores;

  Multiply(rows, p.keys, p.key_size, q, scratch + at_.transposed_keys, {weights, p.keys});
  ScoresToWeights(p, p.has_mask ? args.input<float>(4) : nullptr, head, query, rows, weights);
  MultiplyOverQueries(weights, dy, rows, p.value_size, dv, query > 0, scratch);

  Multiply(rows, p.keys, p.value_size, dy, scratch + at_.transposed_values, {by_scores, p.keys});
  for (int64_t row = 0; row < rows; ++row) {
    Simd().softmax_grad(weights + row * p.keys, p.scale, by_scores + row * p.keys, p.keys);
  }
  Multiply(rows, p.key_size, p.keys, {by_scores, p.keys}, scratch + at_.keys, dq);
  MultiplyOverQueries(by_scores, q, rows, p.key_size, dk, query > 0, scratch);
}

void AttentionGrad::MultiplyOverQueries(const float* block, Rows<const float> factor, int64_t rows,
                                        int64_t width, Rows<float> total, bool adds,
                                        float* scratch) const {
  float* transposed = scratch + at_.transposed_block;
  float* panels = scratch + at_.block_panels;
  Simd().transpose(block, params_.keys, rows, params_.keys, transposed, rows);
  PackPanels(factor.first, factor.stride, 1, rows, width, panels);
  Multiply(params_.keys, width, rows, {transposed, rows}, panels, total, adds);
}

}  // namespace weir::cpu
