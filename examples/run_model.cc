// Builds a small model, runs it on the caller's own memory, and prints its profile.

#include <weir/weir.h>

#include <array>
#include <exception>
#include <iostream>

namespace {

// y = relu(x @ w). A model from a file would be weir::Load("model.onnx").
weir::Model MakeModel() {
  weir::Builder builder;
  const std::string x = builder.Input("x", {weir::DType::kF32, {"batch", 2}});
  const std::string w =
      builder.Parameter("w", weir::Tensor::FromValues<float>({2, 2}, {1, -2, 3, -4}));
  builder.Output(builder.Call("relu", {builder.Call("matmul", {x, w})}));
  return builder.Build();
}

}  // namespace

int main() {
  try {
    const weir::Model model = MakeModel();
    const weir::Executor executor(weir::CPUPlace(), {.enable_profile = true});

    const std::array<float, 2> input = {1, 10};
    const weir::Tensor x = weir::Tensor::Borrow(weir::DType::kF32, {1, 2}, input.data());
    const weir::Tensor y = executor.Run(model.program, model.scope, {{"x", x}})[0];

    std::cout << "y = " << y.values<float>()[0] << ", " << y.values<float>()[1] << "\n\n"
              << executor.profile().Table();
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
