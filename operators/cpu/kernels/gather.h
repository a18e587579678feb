#pragma once

#include <vector>

#include "operators/cpu/kernels/strided_view.h"
#include "platform/runtime/kernel.h"

namespace weir::cpu {

// The offset that the coordinates from `position` on select. Throws if one is out of range.
int64_t SelectedOffset(const std::vector<StridedView::Axis>& selected, const void* indices,
                       size_t index_size, int64_t position);

// `gather`, `gather_elements` and `gather_nd`. Item i of the output is a run of the table, which
// starts at the offset that `table` gives for i, plus what the index at `indices` for i selects.
class Gather final : public Kernel {
 public:
  static constexpr char kName[] = "gather";
  struct Params {
    StridedView table;
    StridedView indices;
    // The table's axes that the coordinates of one index select from.
    std::vector<StridedView::Axis> selected;
    int64_t run;
    size_t element_size;
    size_t index_size;
    int threads;
  };

  explicit Gather(const Params& params) : params_(params) {}
  // Throws if an index is out of range.
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
