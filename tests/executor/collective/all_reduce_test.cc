// These pass in one process, and under mpirun with any number.

#include "executor/training/all_reduce.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "platform/collective/communicator.h"
#include "tests/support/expect_error.h"
#include "tests/support/models.h"

namespace weir {
namespace {

using ::testing::ElementsAre;

// Rank r contributes r + 1, so the sums are multiples of this.
float TriangularNumber() {
  const int ranks = Communicator::World().size();
  return static_cast<float>(ranks * (ranks + 1)) / 2;
}

Feeds RanksOwnFeed() {
  const auto own = static_cast<float>(Communicator::World().rank() + 1);
  return {{"x", Tensor::FromValues<float>({1, 2}, {own, -2 * own})}};
}

TEST(Communicator, LoadsMpiOnlyUnderItsLauncher) {
  const char* launched = std::getenv("OMPI_COMM_WORLD_SIZE");
  EXPECT_EQ(std::to_string(Communicator::World().size()), launched != nullptr ? launched : "1");
  std::stringstream mappings;
  mappings << std::ifstream("/proc/self/maps").rdbuf();
  EXPECT_EQ(mappings.str().find("libmpi.so") != std::string::npos, launched != nullptr);
}

TEST(Communicator, SumsOverRanks) {
  std::vector<double> values = {1, Communicator::World().rank() + 1.0};
  Communicator::World().Sum(values);
  EXPECT_THAT(values, ElementsAre(Communicator::World().size(), TriangularNumber()));
}

TEST(AllReduce, SumsMayBeAwaitedInAnyOrder) {
  const Model model = ModelFromText(R"(
    input x: f32[1, 2]
    negative = neg(x)
    wide = cast(x, to = "f64")
    first = all_reduce(x, negative)
    second = all_reduce(wide)
    c = all_reduce_wait(second, wide)
    a, b = all_reduce_wait(first, x, x)
    output a, b, c
  )");
  const Executor executor;
  const float n = TriangularNumber();
  for (int run = 0; run < 3; ++run) {
    const std::vector<Tensor> sums = executor.Run(model.program, model.scope, RanksOwnFeed());
    EXPECT_THAT(FloatsOf(sums[0]), ElementsAre(n, -2 * n));
    EXPECT_THAT(FloatsOf(sums[1]), ElementsAre(-n, 2 * n));
    EXPECT_EQ(sums[2].values<double>()[1], -2 * n);
  }
}

TEST(AllReduce, AWrongTicketIsRefused) {
  for (const char* wait : {"y = all_reduce_wait(t, x); z = all_reduce_wait(t, x)",
                           "both = concat(x, x, axis = 0); y = all_reduce_wait(t, both)"}) {
    const Model model =
        ModelFromText(std::string("input x: f32[1, 2]; t = all_reduce(x); ") + wait + "; output y");
    EXPECT_TRUE(FailsWith([&] { Executor().Run(model.program, model.scope, RanksOwnFeed()); },
                          {"all_reduce_wait", "the ticket is not that of an unfinished"}));
  }
}

TEST(AllReduce, EachBucketSetsOffWhileTheBackwardPassGoesOn) {
  for (const size_t bucket_bytes : {1, 1000}) {
    Model model = ModelFromText(R"(
      input x: f32[1, 2]
      parameter a: f32[2, 2] = {1, 2, 3, 4}
      parameter b: f32[2, 1] = {5, 6}
      hidden = matmul(x, a) @name(first)
      y = matmul(hidden, b) @name(second)
      output y
    )");
    const std::vector<Gradient> sums =
        AppendAllReduce(model.program, AppendBackward(model, "y"), bucket_bytes);
    const std::vector<std::string> fetches = {sums[0].gradient, sums[1].gradient};
    const Executor executor;
    const std::vector<Tensor> gradients =
        executor.Run(model.program, model.scope, RanksOwnFeed(), fetches);
    const float n = TriangularNumber();
    EXPECT_THAT(FloatsOf(gradients[0]), ElementsAre(5 * n, 6 * n, -10 * n, -12 * n));
    EXPECT_THAT(FloatsOf(gradients[1]), ElementsAre(-5 * n, -6 * n));

    std::vector<std::string> order;
    for (const StepInfo& step :
         executor.Explain(model.program, model.scope, RanksOwnFeed(), fetches)) {
      if (step.type.starts_with("all_reduce")) order.push_back(step.type);
      if (step.forward_op == "first" && step.flops > 0) order.push_back("first");
    }
    if (bucket_bytes == 1) {
      EXPECT_THAT(order, ElementsAre("all_reduce", "first", "all_reduce", "all_reduce_wait",
                                     "all_reduce_wait"));
    } else {
      EXPECT_THAT(order, ElementsAre("first", "all_reduce", "all_reduce_wait"));
    }
  }
}

}  // namespace
}  // namespace weir
