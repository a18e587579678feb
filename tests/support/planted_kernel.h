#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "operators/builtins.h"

namespace weir {

// While it lives, a library's kernels for one op type misbehave in the steps that `where` picks.
// Executors must not outlive it.
class PlantedKernel {
 public:
  // Takes the place of the real kernel's Run.
  using Fault = std::function<void(const Kernel& real, const KernelArgs& args)>;
  using Where = std::function<bool(const Problem&)>;

  static Where Named(const std::string& name) {
    return [name](const Problem& problem) { return problem.op().name == name; };
  }

  PlantedKernel(const char* library, const std::string& type, const Where& where,
                const Fault& fault)
      : factories_(const_cast<KernelLibrary*>(KnownKernels().Find(library))->factories.at(type)),
        originals_(factories_) {
    for (KernelFactory& factory : factories_) {
      factory = [real = factory, where, fault](const Problem& problem) {
        KernelChoice choice = real(problem);
        if (choice.kernel != nullptr && where(problem)) {
          choice.kernel = std::make_unique<Faulty>(std::move(choice.kernel), fault);
        }
        return choice;
      };
    }
  }
  PlantedKernel(const PlantedKernel&) = delete;
  PlantedKernel& operator=(const PlantedKernel&) = delete;
  ~PlantedKernel() { factories_ = originals_; }

 private:
  class Faulty final : public Kernel {
   public:
    Faulty(std::unique_ptr<Kernel> real, Fault fault)
        : real_(std::move(real)), fault_(std::move(fault)) {}

    void Run(const KernelArgs& args) const override { fault_(*real_, args); }
    size_t scratch_bytes() const override { return real_->scratch_bytes(); }
    std::optional<Packing> packing(size_t input) const override { return real_->packing(input); }
    void Pack(size_t input, const void* source, void* packed) const override {
      real_->Pack(input, source, packed);
    }
    void PackPiece(size_t input, size_t offset, size_t bytes, const void* piece,
                   void* packed) const override {
      real_->PackPiece(input, offset, bytes, piece, packed);
    }

   private:
    std::unique_ptr<Kernel> real_;
    Fault fault_;
  };

  std::vector<KernelFactory>& factories_;
  std::vector<KernelFactory> originals_;
};

}  // namespace weir
