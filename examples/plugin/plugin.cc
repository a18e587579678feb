// A plugin with one op and one backend.

#include "parts.h"

WEIR_PLUGIN(plugin) {
  plugin.ops = {example::SnakeOp()};
  plugin.cpu_kernels["snake"] = example::ChooseSnake;
  plugin.onnx_ops["com.example.Snake"] = "snake";
  plugin.libraries = {example::SparseLibrary()};
}
