#pragma once

#include "framework/ir/op_def.h"

namespace weir {

void AddBatchNormOps(OpRegistry& ops);
void AddAttentionGradOp(OpRegistry& ops);
void AddCollectiveOps(OpRegistry& ops);
void AddControlOps(OpRegistry& ops);
void AddDropoutOp(OpRegistry& ops);
void AddElementwiseOps(OpRegistry& ops);
void AddIndexingOps(OpRegistry& ops);
void AddLossOps(OpRegistry& ops);
void AddMatrixOps(OpRegistry& ops);
void AddMovementOps(OpRegistry& ops);
void AddNormalizationOps(OpRegistry& ops);
void AddOptimizerOps(OpRegistry& ops);
void AddReductionOps(OpRegistry& ops);
void AddResizeOps(OpRegistry& ops);
void AddRowNormGradOps(OpRegistry& ops);
void AddSourceOps(OpRegistry& ops);
void AddStateOps(OpRegistry& ops);
void AddViewOps(OpRegistry& ops);
void AddWindowOps(OpRegistry& ops);

}  // namespace weir
