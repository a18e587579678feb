#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "framework/tensor_values.h"
#include "tests/tools/command_fixture.h"

namespace weir {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class InputsTest : public CommandTest {
 protected:
  InputsTest() {
    WriteModel("text.weir", R"(
      input ids: i64[batch, seq], attention_mask: i64[batch, seq], count: i32[]
      input state: f32[2, batch, 3]
      parameter table: f32[2, 5] = {{0, 1, 2, 3, 4}, {5, 6, 7, 8, 9}}
      narrow = cast(ids, to = "i32")
      flat = flatten(narrow, axis = 0)
      rows = gather(table, flat, axis = 1)
      output ids, attention_mask, count, state, rows)");
  }

  // echo.weir returns its input x.
  void WriteEcho(const std::string& type) const {
    WriteModel("echo.weir", "input x: " + type + "\ny = identity(x)\noutput y");
  }

  Outcome Feed(const std::string& type, const Tensor& tensor) const {
    WriteEcho(type);
    WriteArray("x.npy", tensor);
    return Weir({"run", "echo.weir", "--input", "x=x.npy"});
  }

  static Tensor Row(float a, float b) { return Tensor::FromValues<float>({1, 2}, {a, b}); }
};

TEST_F(InputsTest, ReadsEveryKindOfFile) {
  WriteArray("x.npy", Row(10, 20));
  WriteArchive("named.npz", {{"other", Row(0, 0)}, {"x", Row(10, 20)}});
  WriteArchive("alone.npz", {{"arr_0", Row(10, 20)}});
  const Tensor row = Row(10, 20);
  folder_.Write("x.pb", ProtoField(1, 1) + ProtoField(1, 2) + ProtoField(2, 1) +
                            ProtoField(9, std::string(static_cast<const char*>(row.data()), 8)));
  for (const char* input :
       {"x=x.npy", "x.npy", "x=named.npz", "x=alone.npz", "alone.npz", "x=x.pb"}) {
    // Given first, the option must leave MODEL alone.
    EXPECT_THAT(Values({"--input", input, "dense.weir"}), ElementsAre(71, 0)) << input;
  }
}

TEST_F(InputsTest, ArchiveFeedsAllItsArrays) {
  WriteModel("sub.weir", "input a: f32[1, 2], b: f32[1, 2]\nc = sub(a, b)\noutput c");
  WriteArchive("both.npz", {{"a", Row(5, 7)}, {"b", Row(1, 2)}});
  EXPECT_THAT(Values({"sub.weir", "--input", "both.npz"}), ElementsAre(4, 5));
  EXPECT_TRUE(Ends(Weir({"run", "dense.weir", "--input", "both.npz"}), 1, {"no input \"a\""}));
  EXPECT_TRUE(Ends(Weir({"run", "dense.weir", "--input", "x=both.npz"}), 1,
                   {"no array \"x\"", "\"a\", \"b\"", "Save"}));
  WriteArray("a.npy", Row(1, 1));
  EXPECT_TRUE(Ends(Weir({"run", "sub.weir", "--input", "a.npy"}), 1, {"NAME=FILE", "\"b\""}));
  EXPECT_TRUE(Ends(Weir({"run", "sub.weir", "--input", "both.npz", "--input", "a=a.npy"}), 1,
                   {"given twice"}));
}

TEST_F(InputsTest, NamesAndPathsMayHoldPunctuation) {
  WriteModel("odd.weir", R"(
    input "a": f32[1, 2], "a=b/c:0,é": f32[1, n]
    "[d,e]" = sub("a", "a=b/c:0,é") @name("k=v")
    output "a")");
  WriteArray("lr=0.1, é.npy", Row(5, 7));
  WriteArray("b.npy", Row(1, 2));
  EXPECT_THAT(Values({"--input", "a=lr=0.1, é.npy", "--input", "a=b/c:0,é=b.npy", "--fetch",
                      "[d,e]", "--override", "k=v=cpu", "odd.weir"}),
              ElementsAre(4, 5));
  EXPECT_EQ(Output({"--shape", "a=b/c:0,é=1,9", "odd.weir", "--fetch", "a=b/c:0,é"}).shape(),
            (Shape{1, 9}));
  EXPECT_THAT(Values({"dense.weir", "--input", "lr=0.1, é.npy"}), ElementsAre(27, 0));
}

TEST_F(InputsTest, FeedsWeightsAndIntermediates) {
  WriteArray("x.npy", Row(10, 20));
  WriteArray("b.npy", Tensor::FromValues<double>({2}, {0, 0.5}));
  EXPECT_THAT(Values({"dense.weir", "--input", "x.npy", "--input", "b=b.npy"}),
              ElementsAre(70, 100.5));
  WriteArray("p.npy", Tensor::FromValues<double>({1, 2}, {4, 107}));
  EXPECT_THAT(Values({"dense.weir", "--input", "product=p.npy"}), ElementsAre(5, 7));
  EXPECT_EQ(Weir({"run", "dense.weir", "--input", "product=p.npy"}).err,
            "weir: note: converted \"product\" from f64 to f32\n");
}

TEST_F(InputsTest, TakesNumbersThatFit) {
  const auto value = [&](const std::string& type, const std::string& text) {
    WriteEcho(type);
    return Output({"echo.weir", "--input", "x=" + text});
  };
  EXPECT_EQ(value("i64[]", "9007199254740993").values<int64_t>()[0], 9007199254740993);
  EXPECT_EQ(value("u64[]", "18446744073709551615").values<uint64_t>()[0], UINT64_MAX);
  EXPECT_EQ(value("i32[1]", "16e3").values<int32_t>()[0], 16000);
  EXPECT_EQ(value("f32[]", "-0.25").values<float>()[0], -0.25);
  EXPECT_EQ(value("f32[n, 1]", "3").shape(), (Shape{1, 1}));
  EXPECT_TRUE(value("bool[]", "true").values<bool>()[0]);
  EXPECT_FALSE(value("bool[]", "0").values<bool>()[0]);

  for (const Words& bad : std::vector<Words>{{"i8[]", "128"},
                                             {"u64[]", "-1"},
                                             {"i64[]", "9223372036854775808"},
                                             {"i64[]", "1.5"},
                                             {"i64[]", "nan"},
                                             {"bool[]", "2"},
                                             {"f16[]", "70000"},
                                             {"f64[]", "1e999"}}) {
    WriteEcho(bad[0]);
    EXPECT_TRUE(Ends(Weir({"run", "echo.weir", "--input", "x=" + bad[1]}), 1,
                     {bad[1], "does not fit", "Give"}));
  }
  EXPECT_TRUE(Ends(Weir({"run", "dense.weir", "--input", "x=1"}), 1, {"one element", "file"}));
}

TEST_F(InputsTest, ConvertsWithANoticeAndARangeCheck) {
  const Outcome narrowed = Feed("f32[2]", Tensor::FromValues<double>({2}, {0.5, INFINITY}));
  EXPECT_THAT(narrowed.err, HasSubstr("converted \"x\" from f64 to f32"));
  EXPECT_THAT(narrowed.out, HasSubstr("[0.5, inf]"));
  EXPECT_THAT(Feed("bool[2]", Tensor::FromValues<int64_t>({2}, {1, 0})).out,
              HasSubstr("[true, false]"));
  EXPECT_THAT(Feed("i64[2]", Tensor::FromValues<bool>({2}, {true, false})).out,
              HasSubstr("[1, 0]"));

  EXPECT_TRUE(Ends(Feed("f32[2]", Tensor::FromValues<double>({2}, {0, 1e39})), 1,
                   {"x.npy", "1e+39 (element 1) does not fit in f32"}));
  EXPECT_TRUE(Ends(Feed("bool[]", Tensor::Scalar<int32_t>(2)), 1, {"only 0 and 1"}));
  EXPECT_TRUE(Ends(Feed("i64[]", Tensor::Scalar<float>(1)), 1,
                   {"\"x\"", "holds f32", "takes i64", "astype(\"int64\")"}));
  EXPECT_TRUE(Ends(Feed("f32[]", Tensor::Scalar<uint8_t>(1)), 1, {"astype(\"float32\")"}));
}

TEST_F(InputsTest, IntegersConvertExactlyWhenInRange) {
  struct Range {
    std::string dtype;
    int64_t least;
    int64_t most;
  };
  const std::vector<Range> ranges = {{"i8", -128, 127},
                                     {"u8", 0, 255},
                                     {"u16", 0, 65535},
                                     {"i32", INT32_MIN, INT32_MAX},
                                     {"u32", 0, UINT32_MAX}};
  std::mt19937_64 random(1);
  for (const auto& [dtype, least, most] : ranges) {
    const int64_t inside = least + static_cast<int64_t>(random() % (most - least));
    ASSERT_TRUE(Succeeds(Feed(dtype + "[3]", IntsTensor({least, inside, most}))));
    EXPECT_THAT(Values({"echo.weir", "--input", "x.npy"}), ElementsAre(least, inside, most));
    EXPECT_TRUE(Ends(Feed(dtype + "[1]", IntsTensor({least - 1})), 1, {"does not fit"}));
    EXPECT_TRUE(Ends(Feed(dtype + "[1]", IntsTensor({most + 1})), 1, {"does not fit"}));
  }
}

TEST_F(InputsTest, GeneratesWhatIsNotGiven) {
  const Words arguments = {"text.weir", "--shape", "attention_mask=2x100"};
  const std::vector<double> ids = Values(arguments);
  EXPECT_EQ(ids.size(), 200);
  EXPECT_THAT(std::set(ids.begin(), ids.end()), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(Values(arguments, 1), Each(1));
  EXPECT_THAT(Values(arguments, 2), ElementsAre(0));
  EXPECT_EQ(Output(arguments, 3).shape(), (Shape{2, 2, 3}));
  EXPECT_THAT(Weir({"run", "text.weir", "--shape", "ids=1x4"}).err,
              HasSubstr("generated \"ids\" i64[1, 4]: indices below 5"));

  // A given file settles the shared names too.
  WriteArray("ids.npy", Tensor(DType::kI32, {3, 7}));
  EXPECT_EQ(Output({"text.weir", "--input", "ids=ids.npy"}, 1).shape(), (Shape{3, 7}));
}

TEST_F(InputsTest, GeneratedFloatsAreStandardAndFollowTheSeed) {
  WriteEcho("f32[10000]");
  const std::vector<double> x = Values({"echo.weir"});
  // Five standard errors.
  EXPECT_NEAR(std::reduce(x.begin(), x.end()) / 1e4, 0, 0.05);
  EXPECT_NEAR(std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / 1e4, 1, 0.07);
  EXPECT_EQ(x, Values({"echo.weir", "--seed", "0"}));
  EXPECT_NE(x, Values({"echo.weir", "--seed", "1"}));
}

TEST_F(InputsTest, GeneratesOnlyWhatTheFetchesNeed) {
  const Outcome outcome = Weir({"run", "text.weir", "--fetch", "state"});
  EXPECT_THAT(outcome.out, HasSubstr("f32[2, 1, 3]"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("ids")));
}

TEST_F(InputsTest, AsksOnceForAnOpenDimension) {
  const Outcome outcome = Weir({"run", "text.weir"});
  EXPECT_TRUE(Ends(outcome, 1, {"i64[batch, seq]", ": --shape ids=1x128\n"}));
  WriteEcho("f32[...]");
  EXPECT_TRUE(Ends(Weir({"run", "echo.weir"}), 1, {"--shape x="}));
  EXPECT_EQ(Output({"echo.weir", "--shape", "x="}).shape(), Shape{});
}

}  // namespace
}  // namespace weir
