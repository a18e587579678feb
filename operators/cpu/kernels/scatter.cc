#include "operators/cpu/kernels/scatter.h"

#include <cstring>

#include "operators/cpu/kernels/gather.h"
#include "operators/cpu/kernels/row_functions.h"

namespace weir::cpu {

Scatter::Scatter(const Params& params) : params_(params) {
  if (params.reduction) combine_ = FindScalarRow(*params.reduction, params.dtype);
}

void Scatter::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const size_t element_size = SizeOf(p.dtype);
  auto* table = args.output<std::byte>();
  if (table != args.inputs[0]) std::memcpy(table, args.inputs[0], p.table_size * element_size);
  for (int64_t item = 0; item < p.updates; ++item) {
    const int64_t offset =
        SelectedOffset(p.selected, args.inputs[1], p.index_size, item * std::ssize(p.selected));
    std::byte* place = table + offset * element_size;
    const void* const operands[] = {place, args.input<std::byte>(2) + item * p.run * element_size};
    if (combine_ != nullptr) {
      combine_(operands, place, p.run, {});
    } else {
      std::memcpy(place, operands[1], p.run * element_size);
    }
  }
}

}  // namespace weir::cpu
