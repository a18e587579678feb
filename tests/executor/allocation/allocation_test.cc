// A program of its own, because it replaces the global allocator.

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <new>

#include "weir/weir.h"

namespace {

std::atomic<int> allocations = 0;

void* Allocate(size_t bytes, size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, bytes + 1) == 0 ? memory : nullptr;
}

template <typename Action>
int AllocationsOf(const Action& action) {
  const int before = allocations;
  action();
  return allocations - before;
}

}  // namespace

void* operator new(size_t bytes) { return Allocate(bytes, alignof(std::max_align_t)); }
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return Allocate(bytes, alignof(std::max_align_t));
}
void* operator new(size_t bytes, std::align_val_t alignment) {
  return Allocate(bytes, static_cast<size_t>(alignment));
}
void* operator new(size_t bytes, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  return Allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace weir {
namespace {

class ChainTest : public ::testing::Test {
 protected:
  static constexpr int kOps = 2000;

  static Model MakeChain() {
    Builder b;
    std::string value = b.Input("x", {DType::kF32, {1}});
    const std::string one = b.Parameter("one", Tensor::FromValues<float>({1}, {1}));
    for (int i = 0; i < kOps; i += 2) value = b.Call("relu", {b.Call("add", {value, one})});
    b.Output(value);
    return b.Build();
  }

  static Executor MakeExecutor() {
    SetFlag("use_mkldnn", "");
    SetFlag("enable_profile", "");
    return Executor(CPUPlace(), {.opt_level = 0});
  }

  const Model model = MakeChain();
  const Executor executor = MakeExecutor();
  const Feeds feeds = {{"x", Tensor::FromValues<float>({1}, {5})}};
};

TEST_F(ChainTest, AWarmedRunAllocatesOnlyItsOutput) {
  ASSERT_EQ(executor.Explain(model.program, model.scope, feeds).size(), kOps);
  std::vector<Tensor> outputs = executor.Run(model.program, model.scope, feeds);
  const int for_the_output =
      AllocationsOf([&] { outputs = std::vector<Tensor>(1, Tensor(DType::kF32, {1})); });
  ASSERT_GT(for_the_output, 0);
  EXPECT_EQ(AllocationsOf([&] { outputs = executor.Run(model.program, model.scope, feeds); }),
            for_the_output);
  EXPECT_EQ(outputs[0].values<float>()[0], 1005);
}

TEST_F(ChainTest, WithTheCallersBufferItAllocatesNothing) {
  const PreparedProgram prepared = executor.Prepare(model.program, model.scope, {"x"});
  const std::array inputs = {feeds.at("x")};
  std::array outputs = {Tensor(DType::kF32, {1})};
  prepared.Run(inputs, outputs);
  EXPECT_EQ(AllocationsOf([&] { prepared.Run(inputs, outputs); }), 0);
  EXPECT_EQ(outputs[0].values<float>()[0], 1005);
}

}  // namespace
}  // namespace weir
