#include "operators/onednn/kernels/primitive_kernel.h"

#include <array>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>

#include "operators/onednn/kernels/recipe.h"
#include "platform/runtime/buffer.h"
#include "platform/runtime/parallel.h"
#include "weir/error.h"

namespace weir::onednn {
namespace {

constexpr size_t kSmallFootprint = 16 << 10;
constexpr size_t kMaxOutputs = 3;

template <typename Action>
void CallOneDnn(int threads, const Action& action) {
  const ThreadLimit limit(threads);
  try {
    action();
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_unimplemented) {
      throw Error("oneDNN has no code for these sizes. Use the cpu library.");
    }
    const char* remedy =
        error.status == dnnl_out_of_memory ? "). Free some memory." : "). Use the cpu library.";
    throw Error(std::string("oneDNN failed (") + error.what() + remedy);
  }
}

// oneDNN's memory objects for one call. They are never shared, as they hold the call's pointers.
class CallArguments {
 public:
  CallArguments() = default;
  CallArguments(const CallArguments&) = delete;
  CallArguments& operator=(const CallArguments&) = delete;
  ~CallArguments() {
    for (int i = 0; i < count_; ++i) dnnl_memory_destroy(arguments_[i].memory);
  }

  void Add(int name, const MemoryDesc& desc, const void* data) {
    dnnl_memory_t memory = nullptr;
    dnnl::error::wrap_c_api(
        dnnl_memory_create(&memory, desc.get(), Engine().get(), const_cast<void*>(data)),
        "could not wrap a tensor");
    arguments_[count_++] = {name, memory};
  }

  void Execute(const dnnl::primitive& primitive) const {
    dnnl::stream& stream = Stream();
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive.get(), stream.get(), count_, arguments_.data()),
        "could not run a primitive");
    stream.wait();
  }

 private:
  // The inputs, the outputs and the scratch memory.
  std::array<dnnl_exec_arg_t, PrimitiveKernel::kMaxInputs + kMaxOutputs + 1> arguments_;
  int count_ = 0;
};

class Primitive {
 public:
  Primitive(const dnnl::primitive_desc_base& desc, const std::vector<int>& arguments,
            const std::vector<int>& results = {DNNL_ARG_DST})
      : primitive_(desc.get()),
        inputs_(Describe(desc, arguments)),
        outputs_(Describe(desc, results)),
        scratch_(desc.scratchpad_desc()),
        scratch_bytes_(scratch_.get_size()) {
    for (const auto& [name, output] : outputs_) {
      output_offsets_.push_back(output_bytes_);
      output_bytes_ += AlignUp(output.get_size());
    }
  }

  size_t input_count() const { return inputs_.size(); }
  size_t scratch_bytes() const { return scratch_bytes_; }
  size_t output_bytes() const { return output_bytes_; }
  const MemoryDesc& output() const { return outputs_[0].second; }

  void Run(const void* const* inputs, void* const* outputs, void* scratch) const {
    CallArguments call;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const auto& [name, desc] = inputs_[i];
      if (name != Recipe::kUnused) call.Add(name, desc, inputs[i]);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      call.Add(outputs_[i].first, outputs_[i].second, outputs[i]);
    }
    if (scratch_bytes_ > 0) call.Add(DNNL_ARG_SCRATCHPAD, scratch_, scratch);
    call.Execute(primitive_);
  }

  // Leaves the outputs at the start of the scratch memory, and returns the rest of that.
  void* RunIntoScratch(const void* const* inputs, void* scratch) const {
    auto* start = static_cast<std::byte*>(scratch);
    std::array<void*, kMaxOutputs> outputs{};
    for (size_t i = 0; i < outputs_.size(); ++i) outputs[i] = start + output_offsets_[i];
    Run(inputs, outputs.data(), start + output_bytes_);
    return start + output_bytes_;
  }

 private:
  using Operands = std::vector<std::pair<int, MemoryDesc>>;

  static Operands Describe(const dnnl::primitive_desc_base& desc, const std::vector<int>& names) {
    Operands operands;
    for (const int name : names) {
      const bool used = name != Recipe::kUnused;
      operands.emplace_back(name,
                            used ? desc.query_md(dnnl::query::exec_arg_md, name) : MemoryDesc());
    }
    return operands;
  }

  dnnl::primitive primitive_;
  Operands inputs_;
  Operands outputs_;
  MemoryDesc scratch_;
  size_t scratch_bytes_;
  std::vector<size_t> output_offsets_;
  size_t output_bytes_ = 0;
};

Primitive Reorder(const MemoryDesc& from, const MemoryDesc& to) {
  return {dnnl::reorder::primitive_desc(Engine(), from, Engine(), to, AttributesFor()),
          {DNNL_ARG_SRC}};
}

// Everything that decides where an element lies.
std::string FormatKey(const MemoryDesc& desc) {
  std::string key;
  for (const Dims& numbers : {desc.get_dims(), desc.get_padded_dims(), desc.get_strides(),
                              desc.get_inner_blks(), desc.get_inner_idxs()}) {
    for (const int64_t number : numbers) key += std::to_string(number) + ",";
    key += ";";
  }
  return key;
}

// oneDNN does not report the size of the code that it generates. These figures are how much the
// process grows for each primitive with oneDNN 3.13 on AVX2, rounded up.
size_t EstimateFootprint(const dnnl::primitive_desc_base& desc) {
  if (desc.get_kind() == dnnl::primitive::kind::matmul) return 600 << 10;
  return desc.get_kind() == dnnl::primitive::kind::convolution ? 192 << 10 : kSmallFootprint;
}

}  // namespace

struct PrimitiveKernel::State {
  explicit State(const Recipe& recipe)
      : primitive(recipe.primitive, recipe.arguments, recipe.results),
        residual_bytes(recipe.residual ? recipe.primitive.dst_desc(0).get_size() : 0),
        footprint_bytes(EstimateFootprint(recipe.primitive)),
        is_reference(std::string_view(recipe.primitive.impl_info_str()).starts_with("ref")) {
    if (recipe.forward) {
      before = Primitive(*recipe.forward, {DNNL_ARG_SRC}, {DNNL_ARG_WORKSPACE, DNNL_ARG_DST});
      footprint_bytes += kSmallFootprint;
    }
    if (recipe.stored_result && *recipe.stored_result != primitive.output()) {
      after = Reorder(primitive.output(), *recipe.stored_result);
      footprint_bytes += kSmallFootprint;
    }
    if (!recipe.stored_weights || *recipe.stored_weights == recipe.primitive.weights_desc(0))
      return;
    stored_weights = *recipe.stored_weights;
    packed_weights = recipe.primitive.weights_desc(0);
    packed_bytes = packed_weights.get_size();
    if (recipe.constant_weights) return;
    before = Reorder(stored_weights, packed_weights);
    footprint_bytes += kSmallFootprint;
  }

  Primitive primitive;
  size_t residual_bytes;
  size_t footprint_bytes;
  bool is_reference;

  MemoryDesc stored_weights;
  MemoryDesc packed_weights;
  // 0 if the weights serve as they are.
  size_t packed_bytes = 0;
  // At most one of these runs too. The first turns the second input into what the primitive reads,
  // and the other turns what it writes into the output. That lies at the start of the scratch
  // memory.
  std::optional<Primitive> before;
  std::optional<Primitive> after;
};

PrimitiveKernel::PrimitiveKernel(int threads, const std::function<Recipe()>& describe)
    : threads_(threads) {
  CallOneDnn(threads_, [&] {
    state_ = std::make_unique<const State>(describe());
    TrimPrimitiveCache();
  });
  if (state_->primitive.input_count() > kMaxInputs) {
    throw Error("there are too many inputs for a oneDNN kernel. Use the cpu library.");
  }
}

PrimitiveKernel::~PrimitiveKernel() = default;

bool PrimitiveKernel::is_reference() const { return state_->is_reference; }

size_t PrimitiveKernel::footprint_bytes() const { return state_->footprint_bytes; }

size_t PrimitiveKernel::scratch_bytes() const {
  const auto& [before, after] = std::tie(state_->before, state_->after);
  const size_t own = state_->primitive.scratch_bytes();
  if (before) return before->output_bytes() + std::max(own, before->scratch_bytes());
  return after ? state_->primitive.output_bytes() + std::max(own, after->scratch_bytes()) : own;
}

std::optional<Packing> PrimitiveKernel::packing(size_t input) const {
  if (input != Recipe::kWeightsInput || state_->packed_bytes == 0 || state_->before) {
    return std::nullopt;
  }
  Packing packing{.bytes = state_->packed_bytes};
  CallOneDnn(threads_, [&] {
    packing.key =
        "onednn " + FormatKey(state_->stored_weights) + " to " + FormatKey(state_->packed_weights);
  });
  return packing;
}

void PrimitiveKernel::Pack(size_t /*input*/, const void* source, void* packed) const {
  CallOneDnn(threads_, [&] {
    const Primitive reorder = Reorder(state_->stored_weights, state_->packed_weights);
    const Buffer scratch(reorder.scratch_bytes());
    reorder.Run(&source, &packed, scratch.data());
  });
}

void PrimitiveKernel::Run(const KernelArgs& args) const {
  const State& state = *state_;
  void* output = args.outputs[0];
  if (state.residual_bytes > 0 && args.inputs[Epilogue::kResidualInput] != output) {
    std::memcpy(output, args.inputs[Epilogue::kResidualInput], state.residual_bytes);
  }
  CallOneDnn(threads_, [&] {
    if (state.after) {
      void* rest = state.primitive.RunIntoScratch(args.inputs, args.scratch);
      return state.after->Run(&args.scratch, args.outputs, rest);
    }
    if (!state.before) return state.primitive.Run(args.inputs, args.outputs, args.scratch);
    void* rest = state.before->RunIntoScratch(&args.inputs[Recipe::kWeightsInput], args.scratch);
    std::array<const void*, kMaxInputs> inputs;
    std::copy_n(args.inputs, state.primitive.input_count(), inputs.begin());
    inputs[Recipe::kWeightsInput] = args.scratch;
    state.primitive.Run(inputs.data(), args.outputs, rest);
  });
}

}  // namespace weir::onednn
