#pragma once

#include <vector>

#include "operators/cpu/kernels/strided_view.h"
#include "platform/runtime/kernel.h"

// Kernels that only move elements, and so know them only by their size.
namespace weir::cpu {

// Fills the output from a view of the input: transpose, slice, expand, tile and reorder.
class StridedCopy final : public Kernel {
 public:
  static constexpr char kName[] = "strided_copy";
  struct Params {
    StridedView view;
    int64_t offset;
    size_t element_size;
    int threads;
  };

  explicit StridedCopy(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// Each row of the whole is a row of each part in turn: concat, or split.
class Interleave final : public Kernel {
 public:
  static constexpr char kName[] = "interleave";
  struct Params {
    int64_t rows;
    std::vector<int64_t> part_row_bytes;
    // Whether the parts are the outputs.
    bool splits;
    int threads;
  };

  explicit Interleave(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

class Pad final : public Kernel {
 public:
  static constexpr char kName[] = "pad";
  enum class Mode : uint8_t { kConstant, kEdge, kReflect, kWrap };
  struct Axis {
    int64_t output;
    // The input's elements from `first` on, `kept` in all, come after `front` of padding.
    int64_t front;
    int64_t first;
    int64_t kept;
    int64_t stride;
  };
  struct Params {
    // At least one.
    std::vector<Axis> axes;
    Mode mode;
    // Whether input 2 holds the constant, which is otherwise zero.
    bool has_value;
    size_t element_size;
  };

  explicit Pad(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

// Keeps one triangle of each matrix, and zeroes the rest.
class Triangle final : public Kernel {
 public:
  static constexpr char kName[] = "triangle";
  struct Params {
    int64_t matrices;
    int64_t rows;
    int64_t columns;
    // From -rows to columns.
    int64_t diagonal;
    bool upper;
    size_t element_size;
  };

  explicit Triangle(const Params& params) : params_(params) {}
  void Run(const KernelArgs& args) const override;

 private:
  Params params_;
};

}  // namespace weir::cpu
