// How generated code constructs each kernel of the library.
#include "operators/onednn/choose.h"
#include "operators/onednn/kernels/elementwise.h"
#include "operators/onednn/kernels/products.h"
#include "operators/onednn/kernels/statistics.h"
#include "operators/source_text.h"

namespace weir {

WEIR_SOURCE_ENUM(onednn::Format, kPlain, kChannelsLast, kBlocked8, kBlocked16)

WEIR_SOURCE_FIELDS(onednn::BatchNorm::Params, batch, channels, pixels, format, epsilon, threads,
                   batch_statistics)
WEIR_SOURCE_FIELDS(onednn::Binary::Params, function, left, right, format, swapped, threads)
WEIR_SOURCE_FIELDS(onednn::Concat::Params, rows, widths, threads)
WEIR_SOURCE_FIELDS(onednn::Conv::Params, geometry, epilogue, input_format, output_format,
                   constant_weights, threads)
WEIR_SOURCE_FIELDS(onednn::Matmul::Params, sizes, epilogue, constant_weights, threads)
WEIR_SOURCE_FIELDS(onednn::Pool::Params, geometry, format, threads)
WEIR_SOURCE_FIELDS(onednn::RowNorm::Params, rows, size, centered, scale, bias, epsilon, threads)
WEIR_SOURCE_FIELDS(onednn::Softmax::Params, outer, size, inner, threads)
WEIR_SOURCE_FIELDS(onednn::Sum::Params, terms, count, threads)
WEIR_SOURCE_FIELDS(onednn::Unary::Params, call, count, threads)

namespace onednn {

void AddSources(KernelLibrary& library) {
  library.dependencies = {{"oneDNN 3", "oneapi/dnnl/",
                           R"(find_package(dnnl 3 CONFIG REQUIRED HINTS "${WEIR_DEPENDENCY_PREFIX}")
target_link_libraries(${dependencies} INTERFACE DNNL::dnnl)
# oneDNN may need the C++ library beside it, if that is newer than this compiler's.
target_link_directories(${dependencies} INTERFACE "$<TARGET_FILE_DIR:DNNL::dnnl>"))"}};

  WEIR_ADD_SOURCE(library, BatchNorm, "statistics.h");
  WEIR_ADD_SOURCE(library, BatchNormGrad, "statistics.h");
  WEIR_ADD_SOURCE(library, Binary, "elementwise.h");
  WEIR_ADD_SOURCE(library, Concat, "elementwise.h");
  WEIR_ADD_SOURCE(library, Conv, "products.h");
  WEIR_ADD_SOURCE(library, ConvGradInput, "products.h");
  WEIR_ADD_SOURCE(library, ConvGradWeights, "products.h");
  WEIR_ADD_SOURCE(library, Matmul, "products.h");
  WEIR_ADD_SOURCE(library, Pool, "statistics.h");
  WEIR_ADD_SOURCE(library, PoolGrad, "statistics.h");
  WEIR_ADD_SOURCE(library, RowNorm, "statistics.h");
  WEIR_ADD_SOURCE(library, Softmax, "statistics.h");
  WEIR_ADD_SOURCE(library, Sum, "elementwise.h");
  WEIR_ADD_SOURCE(library, Unary, "elementwise.h");
}

}  // namespace onednn
}  // namespace weir
