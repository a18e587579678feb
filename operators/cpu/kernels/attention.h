#pragma once

#include "operators/cpu/kernels/gemm.h"
#include "operators/cpu/kernels/strided_view.h"

namespace weir::cpu {

// One matrix for each head.
struct HeadMatrices {
  int64_t OffsetOf(int64_t head, int64_t row = 0) const {
    return starts.OffsetOf(head) + row * row_stride;
  }

  StridedView starts;
  // 0 if all rows are the same one.
  int64_t row_stride = 0;
};

// The f32 `attention`. It takes a few queries at a time, so their scores stay in the cache.
class Attention final : public Kernel {
 public:
  static constexpr char kName[] = "attention";
  struct Params {
    int64_t heads;
    int64_t queries;
    int64_t keys;
    int64_t key_size;
    int64_t value_size;
    HeadMatrices q;
    HeadMatrices k;
    HeadMatrices v;
    HeadMatrices y;
    HeadMatrices mask;
    bool has_mask;
    float scale;
    bool zero_nan_weights;
    int threads;
  };

  explicit Attention(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  int64_t ScratchPerThread() const;
  // For one query a head, as in decoding, which does not repay packing the keys and values.
  void RunSingleQuery(const KernelArgs& args, int64_t head, float* scores) const;
  void RunQueries(const KernelArgs& args, int64_t head, int64_t query, const float* key_panels,
                  const float* value_panels, float* scores) const;

  Params params_;
  int threads_;
};

// Scales, masks and normalises the scores of `rows` queries from `query` on. The mask may be null.
void ScoresToWeights(const Attention::Params& params, const float* mask, int64_t head,
                     int64_t query, int64_t rows, float* scores);

}  // namespace weir::cpu
