#include "operators/builtins.h"

#include "operators/cpu/library.h"
#include "operators/defs/defs.h"
#include "operators/fusions/fusions.h"
#include "operators/onednn/library.h"

namespace weir {

const OpRegistry& BuiltinOps() {
  static const OpRegistry registry = [] {
    OpRegistry ops;
    for (const auto add :
         {AddCollectiveOps, AddControlOps, AddElementwiseOps, AddIndexingOps, AddLossOps,
          AddMatrixOps, AddMovementOps, AddNormalizationOps, AddReductionOps, AddResizeOps,
          AddSourceOps, AddStateOps, AddViewOps, AddWindowOps, AddDropoutOp, AddOptimizerOps}) {
      add(ops);
    }
    return ops;
  }();
  return registry;
}

const KernelRegistry& BuiltinKernels() {
  static const KernelRegistry registry = [] {
    KernelRegistry kernels;
    kernels.Add(cpu::MakeLibrary());
#ifdef WEIR_WITH_ONEDNN
    kernels.Add(onednn::MakeLibrary());
#endif
    return kernels;
  }();
  return registry;
}

const Fusions& BuiltinFusions() {
  static const Fusions all = [] {
    Fusions fusions{.passes = {FuseElementwiseChains}};
    AddSimplifications(fusions);
    AddCompositeFusions(fusions);
    AddEpilogueFusions(fusions);
    return fusions;
  }();
  return all;
}

}  // namespace weir
