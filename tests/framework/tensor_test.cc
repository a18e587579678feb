#include <cmath>
#include <cstring>

#include "framework/storage.h"
#include "tests/support/expect_error.h"
#include "weir/scope.h"

namespace weir {
namespace {

TEST(Tensor, CopiesShareElementsAndClonesDoNot) {
  Tensor tensor(DType::kI16, {2, 3});
  const Tensor view = tensor.Reshaped({6});
  const Tensor clone = tensor.Clone();
  tensor.mutable_values<int16_t>()[5] = 7;
  EXPECT_EQ(view.values<int16_t>()[5], 7);
  EXPECT_EQ(clone.values<int16_t>()[5], 0);
  EXPECT_EQ(tensor.bytes(), 12);
}

TEST(Tensor, RefusesWhatCannotBe) {
  const Tensor tensor(DType::kF32, {2});
  const auto* misaligned = static_cast<const char*>(tensor.data()) + 1;
  EXPECT_TRUE(FailsWith([&] { tensor.values<double>(); }, {"f32[2]", "f64"}));
  EXPECT_TRUE(FailsWith([&] { tensor.Reshaped({3}); }, {"3 elements"}));
  EXPECT_TRUE(FailsWith([&] { Tensor::Borrow(DType::kF32, {1}, misaligned); }, {"misaligned"}));
  EXPECT_TRUE(FailsWith([] { Tensor(DType::kF32, {-1}); }, {"negative"}));
  EXPECT_TRUE(FailsWith([] { Tensor(DType::kF32, {1 << 30, 1 << 30, 1 << 30}); }, {"too large"}));
  EXPECT_TRUE(FailsWith([] { Shape(std::vector<int64_t>(13, 1)); }, {"12 axes"}));
}

TEST(Storage, PeekingLeavesDeferredElementsDeferred) {
  int calls = 0;
  Tensor tensor =
      Storage::Deferred(DType::kI32, {}, [&](void* data) { *static_cast<int*>(data) = ++calls; });
  EXPECT_EQ(Storage::Peek(tensor).values<int>()[0], 1);
  EXPECT_EQ(tensor.values<int>()[0], 2);
  tensor.mutable_values<int>()[0] = 9;
  EXPECT_EQ(Storage::Peek(tensor).values<int>()[0], 9);
  EXPECT_EQ(calls, 2);
}

TEST(Scope, AChildSeesAndShadowsItsParent) {
  Scope parent;
  Scope child = parent.NewChild();
  const uint64_t revision = child.revision();
  parent.Set("a", Tensor::Scalar(1));
  EXPECT_NE(child.revision(), revision);
  child.Set("a", Tensor::Scalar(2));
  EXPECT_EQ(child.Get("a").values<int>()[0], 2);
  EXPECT_TRUE(child.Erase("a"));
  EXPECT_EQ(child.Get("a").values<int>()[0], 1);
  EXPECT_FALSE(child.Find("b").defined());
}

// IEEE 754: a sign, 5 bits of exponent with a bias of 15, and 10 bits of fraction.
double HalfByDefinition(int bits) {
  const int exponent = bits >> 10;
  return std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
}

TEST(Float16, EveryValueAndEveryTieConvertsAsTheStandardSays) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const auto value = static_cast<float>(HalfByDefinition(bits));
    const auto tie = static_cast<float>((value + HalfByDefinition(bits + 1)) / 2);
    ASSERT_EQ(Float16(-value).bits, bits | 0x8000);
    ASSERT_EQ(static_cast<float>(Float16(value)), value);
    ASSERT_EQ(Float16(tie).bits, bits + bits % 2);
    ASSERT_EQ(Float16(std::nextafter(tie, 0.0F)).bits, bits);
    ASSERT_EQ(Float16(std::nextafter(tie, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(static_cast<float>(Float16(1e9F)), INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16(NAN))));
}

TEST(BFloat16, RoundsTiesToEven) {
  EXPECT_EQ(static_cast<float>(BFloat16(257.0F)), 256);
  EXPECT_EQ(static_cast<float>(BFloat16(259.0F)), 260);
  EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(NAN))));
}

}  // namespace
}  // namespace weir
