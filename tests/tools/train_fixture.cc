#include "tests/tools/train_fixture.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>

#include "tests/executor/trainer/samples.h"
#include "weir/model.h"

namespace weir {

TrainTest::TrainTest() {
  Save(StatefulModel(/*dropout=*/0), folder_ / "net.weir");
  std::vector<double> points;
  std::vector<int32_t> labels;
  for (int i = 0; i < 21; ++i) {
    // Three clusters on a circle.
    const double angle = i % 3 * 2 + i * 0.01;
    points.insert(points.end(), {std::cos(angle), std::sin(angle)});
    labels.push_back(i % 3);
  }
  WriteArray("x.npy", Tensor::FromValues({21, 2}, points));
  WriteArray("y.npy", Tensor::FromValues({21}, labels));
}

Words TrainTest::TrainWords(const Words& options) {
  Words words = {"train", "net.weir", "--input", "x=x.npy", "--labels", "y.npy", "--threads", "1"};
  words.insert(words.end(), options.begin(), options.end());
  return words;
}

std::vector<nlohmann::json> TrainTest::ReadLog(const std::string& name) const {
  std::vector<nlohmann::json> lines;
  std::ifstream file(folder_ / name);
  for (std::string line; std::getline(file, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

std::vector<double> TrainTest::WeightsIn(const std::string& name) const {
  std::vector<double> weights;
  for (const auto& [variable, values] : WeightsOf(Load(folder_ / name))) {
    weights.insert(weights.end(), values.begin(), values.end());
  }
  return weights;
}

std::function<void()> TrainTest::AfterSteps(int steps,
                                            const std::function<void(pid_t)>& action) const {
  return [=, log = folder_ / "log"] {
    const pid_t command = getpid();
    if (fork() != 0) return;
    while (getppid() == command) {
      std::ifstream file(log);
      if (std::count(std::istreambuf_iterator<char>(file), {}, '\n') >= steps) {
        action(command);
        break;
      }
      usleep(500);
    }
    _exit(0);
  };
}

}  // namespace weir
