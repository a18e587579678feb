#include "operators/builtins.h"

#include "operators/defs/defs.h"

namespace weir {

const OpRegistry& BuiltinOps() {
  static const OpRegistry registry = [] {
    OpRegistry ops;
    for (const auto add :
         {AddControlOps, AddElementwiseOps, AddIndexingOps, AddMatrixOps, AddMovementOps,
          AddNormalizationOps, AddReductionOps, AddSourceOps, AddViewOps, AddWindowOps}) {
      add(ops);
    }
    return ops;
  }();
  return registry;
}

}  // namespace weir
