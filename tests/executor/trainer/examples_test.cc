#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "executor/training/example_array.h"
#include "executor/training/example_order.h"
#include "framework/formats/bytes.h"
#include "framework/tensor_values.h"
#include "tests/executor/trainer/samples.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<int64_t> EpochOf(ExampleOrder& order, int64_t epoch) {
  std::vector<int64_t> examples;
  for (int64_t i = 0; i < order.steps_per_epoch(); ++i) {
    std::ranges::copy(order.Batch(epoch * order.steps_per_epoch() + i), back_inserter(examples));
  }
  return examples;
}

TEST(ExampleOrderTest, EachEpochTakesEveryExampleOnceUnlessItIsHeldOut) {
  for (int64_t count = 2; count < 40; ++count) {
    ExampleOrder order({count, count % 7 + 1, count % 3 * 0.2, true, static_cast<uint64_t>(count)});
    std::vector<int64_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    for (const int64_t epoch : {3, 0}) {
      std::vector<int64_t> seen = EpochOf(order, epoch);
      std::ranges::copy(order.held_out(), back_inserter(seen));
      std::ranges::sort(seen);
      EXPECT_EQ(seen, all);
    }
  }
}

TEST(ExampleOrderTest, FollowsFromTheSeedAndTheEpochAlone) {
  ExampleOrder order({.examples = 30, .batch_size = 4, .seed = 1});
  ExampleOrder resumed({.examples = 30, .batch_size = 8, .seed = 1});
  ExampleOrder other({.examples = 30, .batch_size = 4, .seed = 2});
  EXPECT_NE(EpochOf(order, 0), EpochOf(order, 1));
  EXPECT_EQ(EpochOf(order, 2), EpochOf(resumed, 2));
  EXPECT_NE(EpochOf(order, 0), EpochOf(other, 0));
}

TEST(ExampleOrderTest, AllOrdersAreEquallyLikely) {
  ExampleOrder order({.examples = 3, .batch_size = 3});
  std::map<std::vector<int64_t>, int> counts;
  for (int epoch = 0; epoch < 6000; ++epoch) ++counts[EpochOf(order, epoch)];
  ASSERT_EQ(counts.size(), 6);
  // Four deviations of the binomial distribution.
  for (const auto& [examples, count] : counts) EXPECT_NEAR(count, 1000, 116);
}

class ExamplesTest : public ::testing::Test {
 protected:
  std::filesystem::path WriteRaw(const std::string& dictionary, const std::string& elements) const {
    return folder_.Write("raw.npy", std::string("\x93NUMPY\1\0", 8) +
                                        LittleEndianBytes<uint16_t>(dictionary.size()) +
                                        dictionary + elements);
  }

  static auto Make(const Dataset& data, Loss loss = Loss::kCrossEntropy) {
    return [=] { Trainer(LinearModel(), data, {.loss = loss}); };
  }

  static Dataset WithLabels(const Tensor& labels) { return {Points(3).inputs, labels}; }

  ScratchFolder folder_;
};

TEST_F(ExamplesTest, ReadsRowsOfABigEndianFileInFortranOrder) {
  // Element [n, i, j] is 100 n + 10 i + j, and n varies fastest.
  std::string elements;
  for (const int value : {0, 100, 200, 10, 110, 210, 1, 101, 201, 11, 111, 211}) {
    elements += {'\0', static_cast<char>(value)};
  }
  const ExampleArray array(
      WriteRaw("{'descr': '>i2', 'fortran_order': True, 'shape': (3, 2, 2)}", elements), "it");
  const Tensor batch = array.Read(std::vector<int64_t>{2, 0}, DType::kF32);
  EXPECT_EQ(ToString(batch), "f32[2, 2, 2]");
  EXPECT_THAT(ValuesAs<int>(batch), ElementsAre(200, 201, 210, 211, 0, 1, 10, 11));
}

TEST_F(ExamplesTest, FilesOfOtherDtypesTrainAsTheTensorsDo) {
  const std::vector<double> pixels = {0, 255, 17, 3, 128, 64};
  const Dataset tensors = {{{"x", TensorOf(DType::kF32, {3, 2}, pixels)}}, IntsTensor({2, 0, 1})};
  const Weights expected = Trained(LinearModel(), tensors, {.batch_size = 2});
  for (const DType dtype : {DType::kU8, DType::kF64, DType::kI32, DType::kF16}) {
    WriteNpy(folder_ / "x.npy", TensorOf(dtype, {3, 2}, pixels));
    WriteNpy(folder_ / "y.npy", TensorOf<double>(dtype, {3, 1}, {2, 0, 1}));
    Trainer trainer(LinearModel(), {{{"x", folder_ / "x.npy"}}, folder_ / "y.npy"},
                    {.batch_size = 2});
    trainer.Train();
    EXPECT_EQ(WeightsOf(trainer.model()), expected);
    EXPECT_THAT(trainer.notices(), Contains(HasSubstr("x.npy\" is converted from")));
  }
}

TEST_F(ExamplesTest, AScalarIsFedWithEveryBatch) {
  const Model model = ModelFromText(R"(
    input x: f32[batch, 1], gain: f32[]
    parameter w: f32[1, 1] = {1}
    p = matmul(x, w)
    y = mul(p, gain)
    output y)");
  const Dataset data = {
      {{"x", Tensor::FromValues<float>({2, 1}, {1, 2})}, {"gain", Tensor::Scalar(3)}},
      Tensor(DType::kF32, {2})};
  Trainer trainer(model, data, {.loss = Loss::kMeanSquaredError});
  EXPECT_EQ(Reports(trainer).at(0).loss, (9 + 36) / 2.0);
}

TEST_F(ExamplesTest, AValueThatDoesNotFitNamesItsExample) {
  const ExampleArray array(Tensor::FromValues<double>({3}, {1, 1e300, 2.5}), "the input");
  const std::vector<int64_t> batch = {0, 2, 1};
  EXPECT_TRUE(
      FailsWith([&] { array.Read(batch, DType::kF32); }, {"example 1 of the input", "1e+300"}));
  EXPECT_TRUE(
      FailsWith([&] { array.Read(batch, DType::kI32); }, {"example 2 of the input", "2.5"}));
}

TEST_F(ExamplesTest, AFileThatIsCutShortDuringTheRunIsAnError) {
  Dataset data = Points(4000);
  WriteNpy(folder_ / "x.npy", std::get<Tensor>(data.inputs["x"]));
  data.inputs["x"] = folder_ / "x.npy";
  Trainer trainer(LinearModel(), data);
  const auto truncate = [&](const StepReport&) { resize_file(folder_ / "x.npy", 0); };
  EXPECT_TRUE(FailsWith([&] { trainer.Train(truncate); }, {"x.npy", "was rewritten"}));
}

TEST_F(ExamplesTest, BadLabelsAreRefusedBeforeTraining) {
  const auto floats = [](const Shape& shape, const std::vector<float>& values) {
    return WithLabels(Tensor::FromValues(shape, values));
  };
  EXPECT_TRUE(
      FailsWith(Make(WithLabels(IntsTensor({0, 1, 3}))), {"example 2", "holds 3", "0 to 2"}));
  EXPECT_TRUE(FailsWith(Make(WithLabels(IntsTensor({0, -1, 2}))), {"example 1", "out of range"}));
  EXPECT_TRUE(FailsWith(Make(floats({3}, {0, 1.5, 2})), {"example 1", "whole numbers"}));
  EXPECT_TRUE(FailsWith(Make(floats({3}, {NAN, 1, 2})), {"example 0", "not finite"}));
  const Dataset targets = floats({3, 3}, {0, 1, 0, 0, 2, 0, 0, 0, INFINITY});
  EXPECT_TRUE(FailsWith(Make(targets), {"[3, 3]", "one-hot"}));
  EXPECT_TRUE(FailsWith(Make(targets, Loss::kBinaryCrossEntropy), {"example 1", "from 0 to 1"}));
  EXPECT_TRUE(FailsWith(Make(targets, Loss::kMeanSquaredError), {"example 2", "not finite"}));
  EXPECT_TRUE(FailsWith(Make(Points(3), Loss::kMeanSquaredError), {"[3]", "model gives [3, 3]"}));
}

TEST_F(ExamplesTest, ArraysThatDoNotFitTheModelOrEachOtherAreRefused) {
  const Tensor labels = IntsTensor({0, 1, 2});
  EXPECT_TRUE(FailsWith(Make({Points(4).inputs, labels}), {"\"x\" has 4 examples", "have 3"}));
  EXPECT_TRUE(FailsWith(Make({{{"x", Noise({3, 5}, 0)}}, labels}), {"[3, 5]", "[batch, 2]"}));
  EXPECT_TRUE(FailsWith(Make({{{"x", Noise({3}, 0)}}, labels}), {"[3]", "[batch, 2]"}));
  EXPECT_TRUE(FailsWith(Make({{{"x", Noise({}, 0)}}, labels}), {"one number"}));
  EXPECT_TRUE(FailsWith(Make({{{"z", Noise({3, 2}, 0)}}, labels}), {"no input \"z\""}));
  EXPECT_TRUE(FailsWith(Make({{}, labels}), {"no examples for the input \"x\""}));
  EXPECT_TRUE(FailsWith(Make({Points(3).inputs}), {"no value for the labels"}));
  EXPECT_TRUE(FailsWith(Make(Points(0)), {"holds no examples"}));
}

}  // namespace
}  // namespace weir
