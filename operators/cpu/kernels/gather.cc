#include "operators/cpu/kernels/gather.h"

#include <cstring>
#include <string>

#include "platform/runtime/parallel.h"
#include "weir/error.h"

namespace weir::cpu {
namespace {

[[noreturn]] void FailIndex(int64_t index, int64_t size) {
  throw Error("the index " + std::to_string(index) + " is out of range for an axis of size " +
              std::to_string(size) + ". Check the feeds that the indices come from.");
}

}  // namespace

int64_t SelectedOffset(const std::vector<StridedView::Axis>& selected, const void* indices,
                       size_t index_size, int64_t position) {
  int64_t offset = 0;
  for (const auto& [size, stride] : selected) {
    const int64_t index = index_size == sizeof(int64_t)
                              ? static_cast<const int64_t*>(indices)[position]
                              : static_cast<const int32_t*>(indices)[position];
    if (index < -size || index >= size) FailIndex(index, size);
    offset += (index < 0 ? index + size : index) * stride;
    ++position;
  }
  return offset;
}

void Gather::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const int64_t items = p.table.size();
  const size_t run_bytes = p.run * p.element_size;
  ParallelFor(items, ThreadsFor(items * (p.run + 8), p.threads),
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t item = first; item < last; ++item) {
                  const int64_t offset = p.table.OffsetOf(item) +
                                         SelectedOffset(p.selected, args.inputs[1], p.index_size,
                                                        p.indices.OffsetOf(item));
                  std::memcpy(args.output<std::byte>() + item * run_bytes,
                              args.input<std::byte>(0) + offset * p.element_size, run_bytes);
                }
              });
}

}  // namespace weir::cpu
