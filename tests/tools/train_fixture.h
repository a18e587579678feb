#pragma once

#include <nlohmann/json.hpp>

#include "tests/tools/command_fixture.h"

namespace weir {

// As --steps, for a run that the test ends.
inline constexpr char kEndless[] = "1000000000";

// Writes net.weir, a dense layer and a batch norm ahead of a classifier, and 21 examples for it in
// x.npy and y.npy.
class TrainTest : public CommandTest {
 protected:
  TrainTest();

  // `weir train` on those files, with one thread and then these options.
  static Words TrainWords(const Words& options);
  Outcome Train(const Words& options, const std::function<void()>& in_child = {}) const {
    return Weir(TrainWords(options), in_child);
  }

  std::vector<nlohmann::json> ReadLog(const std::string& name) const;
  // The elements of all persistables of a model file.
  std::vector<double> WeightsIn(const std::string& name) const;

  // For `in_child`: runs `action` with the command's process id once the file "log" has this many
  // lines. The file must not be there from an earlier run.
  std::function<void()> AfterSteps(int steps, const std::function<void(pid_t)>& action) const;
};

}  // namespace weir
