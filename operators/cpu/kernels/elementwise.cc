#include "operators/cpu/kernels/elementwise.h"

#include "operators/cpu/kernels/row_functions.h"
#include "platform/runtime/parallel.h"

namespace weir::cpu {
namespace {

constexpr size_t kTileBytes = kTileElements * sizeof(double);

}  // namespace

RowFunction FindRow(Function function, DType operand, DType result, int64_t count) {
  if (function == Function::kCast) return FindCastRow(operand, result);
  const bool fills_a_vector = operand == DType::kF32 && count >= 4;
  return fills_a_vector ? FindFloatRow(function) : FindScalarRow(function, operand);
}

DType ElementwiseChain::DTypeOfValue(const Params& params, size_t value) {
  const size_t inputs = params.inputs.size();
  return value < inputs ? params.inputs[value].dtype : params.links[value - inputs].result;
}

RowFunction ElementwiseChain::RowOfLink(const Params& params, const ChainLink& link) {
  const DType operand = DTypeOfValue(params, link.operands[ArityOf(link.call.function) - 1]);
  return FindRow(link.call.function, operand, link.result, params.count);
}

ElementwiseChain::ElementwiseChain(const Params& params)
    : params_(params),
      threads_(ThreadsFor(params.count * (std::ssize(params.links) + params.compiled.links),
                          params.threads)) {
  for (const ChainLink& link : params.links) rows_.push_back(RowOfLink(params, link));
}

size_t ElementwiseChain::scratch_bytes() const {
  return threads_ * (params_.inputs.size() + params_.links.size()) * kTileBytes;
}

void ElementwiseChain::Run(const KernelArgs& args) const {
  ParallelFor(CeilDiv(params_.count, kTileElements), threads_,
              [&](int64_t first, int64_t last, int thread) {
                std::byte* scratch =
                    static_cast<std::byte*>(args.scratch) + thread * (scratch_bytes() / threads_);
                for (int64_t tile = first; tile < last; ++tile)
                  RunTile(args, tile * kTileElements, scratch, tile == first);
              });
}

void ElementwiseChain::RunTile(const KernelArgs& args, int64_t begin, std::byte* scratch,
                               bool first_tile) const {
  const int64_t count = std::min(kTileElements, params_.count - begin);
  std::array<const void*, kMaxValues> values;
  size_t next = 0;
  for (const auto& [dtype, view] : params_.inputs) {
    std::byte* tile = scratch + next * kTileBytes;
    if (view.is_contiguous()) {
      values[next] = args.input<std::byte>(next) + begin * SizeOf(dtype);
    } else {
      const bool is_scalar = view.axes.size() == 1 && view.axes[0].stride == 0;
      if (first_tile || !is_scalar) view.Read(args.inputs[next], SizeOf(dtype), begin, count, tile);
      values[next] = tile;
    }
    ++next;
  }
  if (const CompiledChain& compiled = params_.compiled; compiled.run_tile != nullptr) {
    compiled.run_tile(values.data(), args.output<std::byte>() + begin * SizeOf(compiled.result),
                      count);
  }
  for (size_t i = 0; i < rows_.size(); ++i) {
    const auto& [call, operands, result] = params_.links[i];
    const void* const inputs[] = {values[operands[0]], values[operands[1]], values[operands[2]]};
    void* output = i + 1 < rows_.size() ? scratch + next * kTileBytes
                                        : args.output<std::byte>() + begin * SizeOf(result);
    rows_[i](inputs, output, count, call);
    values[next++] = output;
  }
}

}  // namespace weir::cpu
