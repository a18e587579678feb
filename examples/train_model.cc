// Builds a small network, and trains it to tell whether a point lies inside a circle.

#include <weir/weir.h>

#include <exception>
#include <iostream>
#include <random>

namespace {

weir::Tensor Uniform(const weir::Shape& shape, std::mt19937& engine) {
  std::uniform_real_distribution<float> distribution(-1, 1);
  weir::Tensor tensor(weir::DType::kF32, shape);
  for (float& value : tensor.mutable_values<float>()) value = distribution(engine);
  return tensor;
}

// A model from a file would be weir::Load("model.onnx").
weir::Model MakeModel(std::mt19937& engine) {
  weir::Builder builder;
  const auto dense = [&](const std::string& name, const std::string& x, int inputs, int outputs) {
    return builder.Call("linear",
                        {x, builder.Parameter(name + ".weight", Uniform({inputs, outputs}, engine)),
                         builder.Parameter(name + ".bias", Uniform({outputs}, engine))});
  };
  const std::string point = builder.Input("point", {weir::DType::kF32, {"batch", 2}});
  builder.Output(dense("head", builder.Call("relu", {dense("hidden", point, 2, 32)}), 32, 2));
  return builder.Build();
}

// The path of a .npy file can take the place of either tensor.
weir::Dataset MakeData(std::mt19937& engine) {
  constexpr int64_t kExamples = 2000;
  const weir::Tensor points = Uniform({kExamples, 2}, engine);
  std::vector<int64_t> inside;
  for (int64_t i = 0; i < kExamples; ++i) {
    const std::span point = points.values<float>().subspan(2 * i, 2);
    inside.push_back(point[0] * point[0] + point[1] * point[1] < 0.6F ? 1 : 0);
  }
  return {.inputs = {{"point", points}}, .labels = weir::Tensor::FromValues({kExamples}, inside)};
}

}  // namespace

int main() {
  try {
    std::mt19937 engine(1);
    const weir::Model model = MakeModel(engine);
    weir::Trainer trainer(model, MakeData(engine),
                          {.optimizer = {.learning_rate = 0.02}, .epochs = 5, .validation = 0.2});
    trainer.Train([](const weir::StepReport& report) {
      if (!report.validation) return;
      std::cout << "epoch " << report.epoch << ": loss " << *report.epoch_loss << ", accuracy "
                << *report.validation->accuracy << "\n";
    });

    // weir::Save(trained, "circle.weir") would keep it.
    const weir::Model& trained = trainer.model();
    const weir::Tensor points = weir::Tensor::FromValues<float>({2, 2}, {0.1, -0.2, 0.9, 0.9});
    const weir::Tensor result =
        weir::Executor().Run(trained.program, trained.scope, {{"point", points}})[0];
    const std::span scores = result.values<float>();
    std::cout << "(0.1, -0.2) is " << (scores[1] > scores[0] ? "inside" : "outside")
              << ", and (0.9, 0.9) is " << (scores[3] > scores[2] ? "inside" : "outside") << "\n";
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
