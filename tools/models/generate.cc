// weir_generate MODEL COUNT TOKEN...
//
// Prints the COUNT tokens that greedily continue a prompt. The model maps token ids and key-value
// caches of [batch, heads, past, size] to logits and the grown caches, in the same order.

#include <weir/weir.h>

#include <algorithm>
#include <exception>
#include <iostream>
#include <span>
#include <string>
#include <vector>

namespace {

weir::Tensor EmptyCache(const weir::TensorType& type) {
  if (!type.dims || type.dims->size() != 4) throw weir::Error("a cache does not have four axes.");
  return {type.dtype, {1, (*type.dims)[1].value(), 0, (*type.dims)[3].value()}};
}

int64_t BestLastToken(const weir::Tensor& logits) {
  const std::span<const float> last =
      logits.values<float>().last(logits.shape()[logits.shape().rank() - 1]);
  return std::ranges::max_element(last) - last.begin();
}

void Generate(const weir::Model& model, int count, std::vector<int64_t> tokens) {
  const std::vector<weir::Variable>& inputs = model.program.inputs();
  const weir::Executor executor(weir::CPUPlace());
  weir::Feeds feeds;
  for (size_t i = 1; i < inputs.size(); ++i) feeds[inputs[i].name] = EmptyCache(inputs[i].type);
  for (int step = 0; step < count; ++step) {
    feeds[inputs.at(0).name] = weir::Tensor::FromValues({1, std::ssize(tokens)}, tokens);
    const std::vector<weir::Tensor> outputs = executor.Run(model.program, model.scope, feeds);
    for (size_t i = 1; i < inputs.size(); ++i) feeds[inputs[i].name] = outputs.at(i);
    tokens = {BestLastToken(outputs.at(0))};
    std::cout << tokens[0] << "\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: weir_generate MODEL COUNT TOKEN...\n";
    return 2;
  }
  try {
    std::vector<int64_t> prompt;
    for (int i = 3; i < argc; ++i) prompt.push_back(std::stoll(argv[i]));
    Generate(weir::Load(argv[1]), std::stoi(argv[2]), prompt);
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
