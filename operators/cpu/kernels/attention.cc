#include "operators/cpu/kernels/attention.h"

#include <cmath>

#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

constexpr int64_t kQueriesAtOnce = 8 * SimdRoutines::kTileRows;

}  // namespace

void ScoresToWeights(const Attention::Params& params, const float* mask, int64_t head,
                     int64_t query, int64_t rows, float* scores) {
  const Attention::Params& p = params;
  if (mask != nullptr) mask += p.mask.OffsetOf(head, query);
  for (int64_t row = 0; row < rows; ++row) {
    float* weights = scores + row * p.keys;
    Simd().softmax(weights, p.scale, mask != nullptr ? mask + row * p.mask.row_stride : nullptr,
                   weights, p.keys);
    // One NaN reaches the whole row through the sum.
    if (p.zero_nan_weights && std::isnan(weights[0])) std::fill_n(weights, p.keys, 0.0F);
  }
}

Attention::Attention(const Params& params)
    : params_(params),
      // Reading the keys and values costs about as much as eight more queries.
      threads_(ThreadsFor(params.heads * (params.queries + 8) * params.keys * 8, params.threads)) {}

int64_t Attention::ScratchPerThread() const {
  if (params_.queries == 1) return CeilDiv(params_.keys, 16) * 16;
  return PackedSize(params_.key_size, params_.keys) + PackedSize(params_.keys, params_.value_size) +
         kQueriesAtOnce * params_.keys;
}

size_t Attention::scratch_bytes() const { return threads_ * ScratchPerThread() * sizeof(float); }

void Attention::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const int64_t blocks = CeilDiv(p.queries, kQueriesAtOnce);
  ParallelFor(p.heads * blocks, threads_, [&](int64_t first, int64_t last, int thread) {
    float* key_panels = static_cast<float*>(args.scratch) + thread * ScratchPerThread();
    if (p.queries == 1) {
      for (int64_t head = first; head < last; ++head) RunSingleQuery(args, head, key_panels);
      return;
    }
    float* value_panels = key_panels + PackedSize(p.key_size, p.keys);
    float* scores = value_panels + PackedSize(p.keys, p.value_size);
    for (int64_t index = first; index < last; ++index) {
      const int64_t head = index / blocks;
      if (index == first || index % blocks == 0) {
        PackPanels(args.input<float>(1) + p.k.OffsetOf(head), 1, p.k.row_stride, p.key_size, p.keys,
                   key_panels);
        PackPanels(args.input<float>(2) + p.v.OffsetOf(head), p.v.row_stride, 1, p.keys,
                   p.value_size, value_panels);
      }
      RunQueries(args, head, index % blocks * kQueriesAtOnce, key_panels, value_panels, scores);
    }
  });
}

void Attention::RunSingleQuery(const KernelArgs& args, int64_t head, float* scores) const {
  const Params& p = params_;
  Simd().dot_rows({args.input<float>(0) + p.q.OffsetOf(head),
                   args.input<float>(1) + p.k.OffsetOf(head), p.k.row_stride, p.keys, p.key_size,
                   scores});
  ScoresToWeights(p, p.has_mask ? args.input<float>(3) : nullptr, head, 0, 1, scores);
  Simd().weigh_rows({scores, args.input<float>(2) + p.v.OffsetOf(head), p.v.row_stride, p.keys,
                     p.value_size, args.output<float>() + p.y.OffsetOf(head)});
}

void Attention::RunQueries(const KernelArgs& args, int64_t head, int64_t query,
                           const float* key_panels, const float* value_panels,
                           float* scores) const {
  const Params& p = params_;
  const int64_t rows = std::min(kQueriesAtOnce, p.queries - query);
  Simd().gemm({.m = rows,
               .n = p.keys,
               .k = p.key_size,
               .a = args.input<float>(0) + p.q.OffsetOf(head, query),
               .a_stride = p.q.row_stride,
               .panels = key_panels,
               .c = scores,
               .c_stride = p.keys});
  ScoresToWeights(p, p.has_mask ? args.input<float>(3) : nullptr, head, query, rows, scores);
  Simd().gemm({.m = rows,
               .n = p.value_size,
               .k = p.keys,
               .a = scores,
               .a_stride = p.keys,
               .panels = value_panels,
               .c = args.output<float>() + p.y.OffsetOf(head, query),
               .c_stride = p.y.row_stride});
}

}  // namespace weir::cpu
