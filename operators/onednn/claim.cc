// The automatic rule: where oneDNN goes ahead of Weir's own kernels if nobody has said.

#include "operators/onednn/choose.h"

namespace weir::onednn {

Claim ClaimFor(const Problem& /*problem*/) {
  return {.goes_first = false, .reason = "Weir's own kernel is the default"};
}

}  // namespace weir::onednn
