#pragma once

#include "operators/cpu/kernels/attention.h"

namespace weir::cpu {

// The f32 `attention_grad`, where no head shares its queries, keys or values. One thread takes a
// head, and a few of its queries at a time.
class AttentionGrad final : public Kernel {
 public:
  static constexpr char kName[] = "attention_grad";
  using Params = Attention::Params;

  explicit AttentionGrad(const Params& params);
  size_t scratch_bytes() const override;
  void Run(const KernelArgs& args) const override;

 private:
  // Where each of a thread's arrays starts in its scratch area, in floats.
  struct Offsets {
    // Panels, for a whole head.
    int64_t transposed_keys;
    int64_t transposed_values;
    int64_t keys;
    // For a block of queries.
    int64_t weights;
    int64_t by_scores;
    int64_t transposed_block;
    int64_t block_panels;
    int64_t end;
  };

  template <typename T>
  struct Rows {
    T* first;
    int64_t stride;
  };

  // c = a @ b, or c += a @ b.
  static void Multiply(int64_t m, int64_t n, int64_t k, Rows<const float> a, const float* panels,
                       Rows<float> c, bool adds = false);

  void RunHead(const KernelArgs& args, int64_t head, float* scratch) const;
  void RunQueries(const KernelArgs& args, int64_t head, int64_t query, float* scratch) const;
  // The same for transpose(block) @ factor, with a [rows, keys] block and a [rows, width] factor.
  void MultiplyOverQueries(const float* block, Rows<const float> factor, int64_t rows,
                           int64_t width, Rows<float> total, bool adds, float* scratch) const;

  Params params_;
  int threads_;
  int64_t queries_at_once_;
  Offsets at_{};
};

}  // namespace weir::cpu
