#pragma once

#include <optional>
#include <vector>

#include "operators/cpu/kernels/simd.h"
#include "operators/cpu/kernels/strided_view.h"
#include "platform/runtime/kernel.h"
#include "weir/dtype.h"

namespace weir::cpu {

// `scatter_nd`. It works on one thread, so that of two updates of one place the later wins.
class Scatter final : public Kernel {
 public:
  static constexpr char kName[] = "scatter";
  struct Params {
    DType dtype;
    int64_t table_size;
    int64_t updates;
    // The table's axes that the coordinates of one index select from.
    std::vector<StridedView::Axis> selected;
    int64_t run;
    size_t index_size;
    // Combines an update with what is there; without one, the update replaces it.
    std::optional<Function> reduction;
  };

  explicit Scatter(const Params& params);
  // Throws if an index is out of range. The output may be the table.
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
  RowFunction combine_ = nullptr;
};

}  // namespace weir::cpu
