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

void Gather::Run(const KernelArgs& args) const {
  const Params& p = params_;
  const int64_t items = p.table.size();
  const size_t run_bytes = p.run * p.element_size;
  ParallelFor(items, ThreadsFor(items * (p.run + 8), p.threads),
              [&](int64_t first, int64_t last, int /*thread*/) {
                for (int64_t item = first; item < last; ++item) {
                  int64_t offset = p.table.OffsetOf(item);
                  int64_t position = p.indices.OffsetOf(item);
                  for (const auto& [size, stride] : p.selected) {
                    const int64_t index = p.index_size == sizeof(int64_t)
                                              ? args.input<int64_t>(1)[position]
                                              : args.input<int32_t>(1)[position];
                    if (index < -size || index >= size) FailIndex(index, size);
                    offset += (index < 0 ? index + size : index) * stride;
                    ++position;
                  }
                  std::memcpy(args.output<std::byte>() + item * run_bytes,
                              args.input<std::byte>(0) + offset * p.element_size, run_bytes);
                }
              });
}

}  // namespace weir::cpu
