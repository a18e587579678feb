#pragma once

#include <functional>
#include <memory>

#include "platform/runtime/kernel.h"

namespace weir::onednn {

struct Recipe;

// A kernel that is one oneDNN primitive. Subclasses only describe theirs, which keeps oneDNN's
// header out of all other code. Whatever oneDNN throws comes out as an Error.
class PrimitiveKernel : public Kernel {
 public:
  static constexpr size_t kMaxInputs = 64;

  ~PrimitiveKernel() override;

  void Run(const KernelArgs& args) const final;
  size_t scratch_bytes() const final;
  size_t footprint_bytes() const final;
  std::optional<Packing> packing(size_t input) const final;
  void Pack(size_t input, const void* source, void* packed) const final;

  // Whether oneDNN fell back on its reference loops, which are many times slower than the rest.
  bool is_reference() const;

 protected:
  PrimitiveKernel(int threads, const std::function<Recipe()>& describe);

 private:
  struct State;
  std::unique_ptr<const State> state_;
  // oneDNN sizes its scratch memory for the threads that it saw when the primitive was made.
  int threads_;
};

}  // namespace weir::onednn
