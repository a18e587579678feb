// weir_new_shapes MODEL THREADS SHAPE SIZE...
//
// Gives every input this SHAPE, such as 1x3xNxN, with N as each SIZE in turn. For each but the
// first, prints the milliseconds of the first run, and the median of the runs that follow.

#include <weir/weir.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr int kRepeats = 3;

weir::Feeds ZeroFeeds(const weir::Program& program, const std::string& pattern, int64_t size) {
  weir::Shape shape;
  std::istringstream parts(pattern);
  for (std::string part; std::getline(parts, part, 'x');) {
    shape.push_back(part == "N" ? size : std::stoll(part));
  }
  weir::Feeds feeds;
  for (const weir::Variable& input : program.inputs()) {
    feeds[input.name] = weir::Tensor(input.type.dtype, shape);
  }
  return feeds;
}

void TimeShapes(const weir::Model& model, int threads, const std::string& pattern,
                std::span<const std::string> sizes) {
  const weir::Executor executor(weir::CPUPlace(), {.threads = threads});
  for (const std::string& size : sizes) {
    const weir::Feeds feeds = ZeroFeeds(model.program, pattern, std::stoll(size));
    std::vector<double> times;
    for (int run = 0; run <= kRepeats; ++run) {
      const auto start = std::chrono::steady_clock::now();
      executor.Run(model.program, model.scope, feeds);
      const auto taken = std::chrono::steady_clock::now() - start;
      times.push_back(std::chrono::duration<double, std::milli>(taken).count());
    }
    std::sort(times.begin() + 1, times.end());
    if (&size != sizes.data()) std::cout << times[0] << " " << times[1 + kRepeats / 2] << "\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() < 5) throw weir::Error("give MODEL THREADS SHAPE and two sizes or more.");
    TimeShapes(weir::Load(words[0]), std::stoi(words[1]), words[2], std::span(words).subspan(3));
  } catch (const std::exception& error) {
    std::cerr << "weir_new_shapes: " << error.what() << "\n";
    return 1;
  }
}
