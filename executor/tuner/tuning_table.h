#pragma once

#include <map>
#include <memory>
#include <string>

#include "framework/passes/graph.h"
#include "framework/problem.h"
#include "weir/tuning.h"

namespace weir {

// All that a kernel's speed depends on but the machine and the layouts that its neighbours choose:
// "conv(f32[1, 8, 9, 9], const f32[8, 8, 3, 3], pads = [1, 1, 1, 1])".
std::string ProblemKey(const Problem& problem);

// The processor, the number of threads, and each kernel library's version and instruction set.
using MachineFacts = std::map<std::string, std::string>;
MachineFacts ThisMachine(int threads);

// What a Tuning holds.
struct TuningTable {
  struct Entry {
    std::string candidate;
    // Only for the file's readers.
    double ms = 0;
    double automatic_ms = 0;
  };

  Tuning ToTuning() &&;
  // Null for a default Tuning.
  static const TuningTable* Of(const Tuning& tuning) { return tuning.table_.get(); }
  // Null if the tuning is empty or stale.
  static std::shared_ptr<const KernelAdvice> AdviceOf(const Tuning& tuning, int threads);

  MachineFacts machine;
  // By ProblemKey.
  std::map<std::string, Entry> entries;
  // Sees each problem that is looked up.
  std::function<void(const std::string& key, const Problem&)> observer;
};

}  // namespace weir
