#pragma once

#include <string>
#include <utility>

#include "weir/error.h"
#include "weir/program.h"

namespace weir {

class OpRegistry;

// Every walk over blocks recurses, so their depth is limited.
inline constexpr int kMaxBlockDepth = 64;

// Says where the fault is, so that a loader can add its line and column.
class VerifyError : public Error {
 public:
  // In place of an op's index.
  static constexpr int kInputs = -1;
  static constexpr int kOutputs = -2;

  VerifyError(const std::string& message, int block, int op)
      : Error(message), block_(block), op_(op) {}

  int block() const { return block_; }
  int op() const { return op_; }

 private:
  int block_;
  int op_;
};

void Verify(const Program& program, const OpRegistry& ops);

}  // namespace weir
