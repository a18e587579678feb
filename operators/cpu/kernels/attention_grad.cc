#include "operators/cpu/kernels/attention_grad.h"

#include <utility>

#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

constexpr int64_t kMostQueriesAtOnce = 64;

// c = a @ b + addend, for dense matrices.
void Multiply(int64_t m, int64_t n, int64_t k, const float* a, const float* panels, float* c,
              const float* addend = nullptr) {
  Simd().gemm({.m = m,
               .n = n,
               .k = k,
               .a = a,
               .a_stride = k,
               .panels = panels,
               .c = c,
               .c_stride = n,
               .residual = addend});
}

}  // namespace

AttentionGrad::AttentionGrad(const Params& params)
    : params_(params),
      threads_(
          ThreadsFor(params.q_heads.size() * params.queries * params.keys * 20, params.threads)),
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
  ParallelFor(params_.q_heads.size(), threads_, [&](int64_t first, int64_t last, int thread) {
    float* scratch = static_cast<float*>(args.scratch) + thread * at_.end;
    for (int64_t head = first; head < last; ++head) RunHead(args, head, scratch);
  });
}

void AttentionGrad::RunHead(const KernelArgs& args, int64_t head, float* scratch) const {
  const Params& p = params_;
  const float* k = args.input<float>(2) + head * p.keys * p.key_size;
  const float* v = args.input<float>(3) + head * p.keys * p.value_size;
  PackPanels(k, p.key_size, 1, p.keys, p.key_size, scratch + at_.keys);
  PackPanels(k, 1, p.key_size, p.key_size, p.keys, scratch + at_.transposed_keys);
  PackPanels(v, 1, p.value_size, p.value_size, p.keys, scratch + at_.transposed_values);
  for (int64_t query = 0; query < p.queries; query += queries_at_once_) {
    RunQueries(args, head, query, scratch);
  }
}

void AttentionGrad::RunQueries(const KernelArgs& args, int64_t head, int64_t query,
                               float* scratch) const {
  const Params& p = params_;
  const int64_t rows = std::min(queries_at_once_, p.queries - query);
  const int64_t first_row = head * p.queries + query;
  const float* dy = args.input<float>(0) + first_row * p.value_size;
  const float* q = args.input<float>(1) + first_row * p.key_size;
  float* weights = scratch + at_.weights;
  float* by_scores = scratch + at_.by_scores;

  Multiply(rows, p.keys, p.key_size, q, scratch + at_.transposed_keys, weights);
  ScoresToWeights(p, p.has_mask ? args.input<float>(4) : nullptr, head, query, rows, weights);
  AddOverQueries(weights, dy, rows, p.value_size, query == 0,
                 args.output<float>(2) + head * p.keys * p.value_size, scratch);

  Multiply(rows, p.keys, p.value_size, dy, scratch + at_.transposed_values, by_scores);
  for (int64_t row = 0; row < rows; ++row) {
    Simd().softmax_grad(weights + row * p.keys, p.scale, by_scores + row * p.keys, p.keys);
  }
  Multiply(rows, p.key_size, p.keys, by_scores, scratch + at_.keys,
           args.output<float>(0) + first_row * p.key_size);
  AddOverQueries(by_scores, q, rows, p.key_size, query == 0,
                 args.output<float>(1) + head * p.keys * p.key_size, scratch);
}

void AttentionGrad::AddOverQueries(const float* block, const float* factor, int64_t rows,
                                   int64_t width, bool is_first, float* total,
                                   float* scratch) const {
  float* transposed = scratch + at_.transposed_block;
  float* panels = scratch + at_.block_panels;
  Simd().transpose(block, params_.keys, rows, params_.keys, transposed, rows);
  PackPanels(factor, width, 1, rows, width, panels);
  Multiply(params_.keys, width, rows, transposed, panels, total, is_first ? nullptr : total);
}

}  // namespace weir::cpu
