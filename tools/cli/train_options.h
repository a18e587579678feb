#pragma once

#include "tools/cli/commands.h"

namespace weir::cli {

void DeclareTrainOptions(Arguments& arguments, Options& options);

}  // namespace weir::cli
