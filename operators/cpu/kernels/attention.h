#pragma once

#include "operators/cpu/kernels/gemm.h"
#include "operators/cpu/kernels/strided_view.h"

namespace weir::cpu {

// The f32 `attention`. It takes a few queries at a time, so their scores stay in the cache.
class Attention final : public Kernel {
 public:
  static constexpr char kName[] = "attention";
  struct Params {
    int64_t queries;
    int64_t keys;
    int64_t key_size;
    int64_t value_size;
    // Where each head's matrix starts.
    StridedView q_heads;
    StridedView k_heads;
    StridedView v_heads;
    StridedView mask_heads;
    bool has_mask;
    // 0 if all queries share one row of the mask.
    int64_t mask_row_stride;
    float scale;
    bool zero_nan_weights;
    int threads;
  };

  explicit Attention(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  int64_t ScratchPerThread() const;
  void RunQueries(const KernelArgs& args, int64_t head, int64_t query, const float* key_panels,
                  const float* value_panels, float* scores) const;

  Params params_;
  int threads_;
};

// Scales, masks and normalises the scores of `rows` queries from `query` on. The mask may be null.
void ScoresToWeights(const Attention::Params& params, const float* mask, int64_t head,
                     int64_t query, int64_t rows, float* scores);

}  // namespace weir::cpu
