#include "operators/onednn/kernels/primitive_kernel.h"

#include <array>
#include <cstring>
#include <string>
#include <string_view>

#include "operators/onednn/kernels/recipe.h"
#include "platform/runtime/buffer.h"
#include "platform/runtime/parallel.h"
#include "weir/error.h"

namespace weir::onednn {
namespace {

constexpr size_t kSmallFootprint = 16 << 10;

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
  // The inputs, the output and the scratch memory.
  std::array<dnnl_exec_arg_t, PrimitiveKernel::kMaxInputs + 2> arguments_;
  int count_ = 0;
};

class Primitive {
 public:
  Primitive(const dnnl::primitive_desc_base& desc, const std::vector<int>& arguments)
      : primitive_(desc.get()),
        output_(desc.dst_desc(0)),
        scratch_(desc.scratchpad_desc()),
        scratch_bytes_(scratch_.get_size()) {
    for (const int name : arguments) {
      const bool used = name != Recipe::kUnused;
      inputs_.emplace_back(name,
                           used ? desc.query_md(dnnl::query::exec_arg_md, name) : MemoryDesc());
    }
  }

  size_t input_count() const { return inputs_.size(); }
  size_t scratch_bytes() const { return scratch_bytes_; }

  void Run(const void* const* inputs, void* output, void* scratch) const {
    CallArguments call;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const auto& [name, desc] = inputs_[i];
      if (name != Recipe::kUnused) call.Add(name, desc, inputs[i]);
    }
    call.Add(DNNL_ARG_DST, output_, output);
    if (scratch_bytes_ > 0) call.Add(DNNL_ARG_SCRATCHPAD, scratch_, scratch);
    call.Execute(primitive_);
  }

 private:
  dnnl::primitive primitive_;
  std::vector<std::pair<int, MemoryDesc>> inputs_;
  MemoryDesc output_;
  MemoryDesc scratch_;
  size_t scratch_bytes_;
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
      : primitive(recipe.primitive, recipe.arguments),
        residual_bytes(recipe.residual ? recipe.primitive.dst_desc(0).get_size() : 0),
        footprint_bytes(EstimateFootprint(recipe.primitive)),
        is_reference(std::string_view(recipe.primitive.impl_info_str()).starts_with("ref")) {
    if (!recipe.stored_weights || *recipe.stored_weights == recipe.primitive.weights_desc(0))
      return;
    stored_weights = *recipe.stored_weights;
    packed_weights = recipe.primitive.weights_desc(0);
    packed_bytes = packed_weights.get_size();
    if (recipe.constant_weights) return;
    pack_in_each_run = Reorder(stored_weights, packed_weights);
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
  // Writes to the start of the scratch memory.
  std::optional<Primitive> pack_in_each_run;
};

PrimitiveKernel::PrimitiveKernel(int threads, const std::function<Recipe()>& describe)
    : threads_(threads) {
  CallOneDnn(threads_, [&] { state_ = std::make_unique<const State>(describe()); });
  if (state_->primitive.input_count() > kMaxInputs) {
    throw Error("there are too many inputs for a oneDNN kernel. Use the cpu library.");
  }
}

PrimitiveKernel::~PrimitiveKernel() = default;

bool PrimitiveKernel::is_reference() const { return state_->is_reference; }

size_t PrimitiveKernel::footprint_bytes() const { return state_->footprint_bytes; }

size_t PrimitiveKernel::scratch_bytes() const {
  const size_t own = state_->primitive.scratch_bytes();
  if (!state_->pack_in_each_run) return own;
  return AlignUp(state_->packed_bytes) + std::max(own, state_->pack_in_each_run->scratch_bytes());
}

std::optional<Packing> PrimitiveKernel::packing(size_t input) const {
  if (input != Recipe::kWeightsInput || state_->packed_bytes == 0 || state_->pack_in_each_run) {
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
    reorder.Run(&source, packed, scratch.data());
  });
}

void PrimitiveKernel::Run(const KernelArgs& args) const {
  const State& state = *state_;
  void* output = args.outputs[0];
  if (state.residual_bytes > 0 && args.inputs[Epilogue::kResidualInput] != output) {
    std::memcpy(output, args.inputs[Epilogue::kResidualInput], state.residual_bytes);
  }
  CallOneDnn(threads_, [&] {
    if (!state.pack_in_each_run) return state.primitive.Run(args.inputs, output, args.scratch);
    void* rest = static_cast<std::byte*>(args.scratch) + AlignUp(state.packed_bytes);
    state.pack_in_each_run->Run(&args.inputs[Recipe::kWeightsInput], args.scratch, rest);
    std::array<const void*, kMaxInputs> inputs;
    std::copy_n(args.inputs, state.primitive.input_count(), inputs.begin());
    inputs[Recipe::kWeightsInput] = args.scratch;
    state.primitive.Run(inputs.data(), output, rest);
  });
}

}  // namespace weir::onednn
