#include <algorithm>
#include <cmath>

#include "framework/formats/text_format.h"
#include "tests/framework/formats/samples.h"
#include "tests/support/expect_error.h"

namespace weir {
namespace {

constexpr std::string_view kLayer = R"(# One layer.
weir 1
input x: f32[batch, 2]
parameter w: f32[2, 2] = {{1, 2}, {3, 4}}
é = matmul(x, w)  # No bias.
y = softmax(é, axis = -1)
output y
)";

Model Parse(std::string_view text) { return ParseText(text, "m.weir", AcceptAnyProgram).model; }

Model ParseAndVerify(std::string_view text) {
  return ParseText(text, "m.weir", [](const Program& program) { Verify(program); }).model;
}

Attribute ParseValue(const std::string& text) {
  return Parse("weir 1\nf(a = " + text + ")\noutput ()").program.block(0).ops[0].attributes.at("a");
}

std::string Replaced(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char& letter : text) result += letter == from ? to : std::string_view(&letter, 1);
  return result;
}

std::string Encoded(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(TextLanguage, ReadsASelfContainedFile) {
  const Model model = ParseAndVerify(kLayer);
  EXPECT_TRUE(SameTensor(model.scope.Get("w"), Tensor::FromValues<float>({2, 2}, {1, 2, 3, 4})));
  EXPECT_EQ(PrintText(model.program, "w.safetensors"), R"(weir 1
weights "w.safetensors"

input x: f32[batch, 2]
parameter w: f32[2, 2]

é = matmul(x, w)
y = softmax(é, axis = -1)

output (y)
)");
}

TEST(TextLanguage, ReadsControlFlow) {
  const Model model = ParseAndVerify(R"(weir 1
input go: bool[], x: f32[2]
y = while(go, x)
{
  input state
  next = if(go) { t = relu(state); output t }
  else { output state }
  output go, next
}
output y)");
  const std::vector<Block>& blocks = model.program.blocks();
  ASSERT_EQ(blocks.size(), 4U);
  EXPECT_EQ(blocks[0].ops[0].blocks, std::vector{1});
  EXPECT_EQ(blocks[1].ops[0].blocks, (std::vector{2, 3}));
  EXPECT_EQ(blocks[2].parent, 1);
  EXPECT_EQ(blocks[2].ops[0].type, "relu");
}

TEST(TextLanguage, ReservesNoWord) {
  const Model model = ParseAndVerify(
      "weir 1\ninput input\noutput = relu(input)\nblock = relu(output)\nelse = relu(block)\n"
      "output output, else");
  EXPECT_EQ(model.program.block(0).ops.size(), 3U);
  EXPECT_EQ(model.program.outputs()[0].name, "output");
}

TEST(TextLanguage, MadeUpNamesAvoidWrittenOnes) {
  const Model model = Parse("weir 1\na = f() @source(F)\nb = f() @name(f_0)\noutput b");
  EXPECT_EQ(model.program.block(0).ops[0].name, "f_1");
  EXPECT_EQ(model.program.block(0).ops[0].sources[0], (SourceNode{"f_1", "F"}));
}

TEST(TextLanguage, ReadsValues) {
  EXPECT_EQ(ParseValue("+2").AsInt(), 2);
  EXPECT_EQ(ParseValue("-.5E+1").AsFloat(), -5.0);
  EXPECT_TRUE(std::signbit(ParseValue("-0.0").AsFloat()));
  EXPECT_EQ(ParseValue("-inf").AsFloat(), -INFINITY);
  EXPECT_TRUE(std::isnan(ParseValue("nan").AsFloat()));
  EXPECT_TRUE(ParseValue("[1, 2.5,]") == Attribute(Attribute::Floats{1, 2.5}));
  EXPECT_EQ(ParseValue(R"("a\t\"#\\\x41")").AsString(), "a\t\"#\\A");
  EXPECT_EQ(ParseValue("f16[] {1.5}").AsTensor().values<Float16>()[0].bits, 0x3e00);
  EXPECT_EQ(ParseValue("u64[] {18446744073709551615}").AsTensor().values<uint64_t>()[0],
            UINT64_MAX);
  EXPECT_TRUE(SameTensor(ParseValue("bool[3] {true, 0, 1}").AsTensor(),
                         Tensor::FromValues<bool>({3}, {true, false, true})));
}

TEST(TextLanguage, EveryHalfPrecisionValueRoundTrips) {
  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    Tensor tensor(dtype, {65536});
    auto* bits = static_cast<uint16_t*>(tensor.mutable_data());
    for (int i = 0; i < 65536; ++i) bits[i] = static_cast<uint16_t>(i);
    Program program;
    program.AppendOp(0, {.type = "constant", .attributes = {{"value", tensor}}});
    EXPECT_TRUE(Parse(PrintText(program, "")).program == program);
  }
}

TEST(TextLanguage, TakesFilesAsEditorsSaveThem) {
  const Program expected = Parse(kLayer).program;
  for (const std::string& text :
       {"\xef\xbb\xbf" + Replaced(kLayer, '\n', "\r\n"), Replaced(kLayer, '\n', "\r"),
        Replaced(kLayer, '\n', " \n\n\t"), Replaced(kLayer, ' ', "\t"),
        Replaced(kLayer, ' ', "\u00a0"), "# Latin-1: \xe9\n" + std::string(kLayer)}) {
    EXPECT_EQ(DetectWeirFormat(text), WeirFormat::kText);
    EXPECT_TRUE(Parse(text).program == expected) << text;
  }
}

TEST(TextLanguage, ReadsUtf16) {
  const std::u16string_view text = u"\ufeffweir 1\r\noutput \"é😀\"";
  for (const std::string& bytes : {Encoded(text, false), Encoded(text, true),
                                   Encoded(text.substr(1), false), Encoded(text.substr(1), true)}) {
    EXPECT_EQ(DetectWeirFormat(bytes), WeirFormat::kText);
    EXPECT_EQ(Parse(bytes).program.outputs()[0].name, "é😀");
    EXPECT_THROW(Parse(bytes.substr(0, bytes.size() - 3)), Error);
  }
}

TEST(TextLanguage, ShowsTheLineAndACaret) {
  EXPECT_TRUE(FailsWith([] { Parse("weir 1\r\n\r\n\té = f(a b)\r\noutput é"); },
                        {"m.weir:3:10: expected \",\" or \")\", found \"b\". Put commas between "
                         "items, and close the list.\n   é = f(a b)\n           ^"}));
  // A long line is cut, and control characters do not reach the terminal.
  EXPECT_TRUE(FailsWith([] { Parse("weir 1\ny = f(" + std::string(500, 'a') + ", \x1b)"); },
                        {"m.weir:2:509:", "\n  ...aaa", ", \\x1b)\n"}));
}

TEST(TextLanguage, ExplainsMistakes) {
  struct Case {
    std::string body;
    std::string_view place;
    std::string_view phrase;
  };
  const std::vector<Case> cases = {
      {"input x: float[2]", ":2:10:", "f32"},
      {"input x: f32", ":2:13:", "f32[] for a scalar"},
      {"inptu x: f32[2]", ":2:1:", "no statement starts"},
      {"paramter w: f32[2]", ":2:1:", "Did you mean \"parameter\"?"},
      {"y = x", ":2:5:", "Write an op"},
      {"y = f(g(x))", ":2:7:", "do not nest"},
      {"y = f(x, 2)", ":2:10:", "constant("},
      {"y = f(x) z = f(y)", ":2:10:", "end of the line"},
      {"y = f(x\nz = f(y)", ":3:1:", "close the list"},
      {"y = f(a = 1, a = 2)", ":2:14:", "twice"},
      {"y = f(a = same)", ":2:11:", "\"string\""},
      {"y = f(a = 'same')", ":2:11:", "double quotes"},
      {"y = f(a = “same”)", ":2:11:", "straight double quotes"},
      {"y = f(a = \"same)", ":2:11:", "Close it"},
      {"y = f(a = \"\\q\")", ":2:12:", "unknown escape"},
      {"y = f(a = \"\xe9\")", ":2:12:", "UTF-8"},
      {"y = f(a = 1.5.2)", ":2:11:", "a number"},
      {"y = f(a = 9223372036854775808)", ":2:11:", "range of i64"},
      {"y = f(a = u8[] {256})", ":2:17:", "range of u8"},
      {"y = f(a = f16[] {70000})", ":2:18:", "range of f16"},
      {"y = f(a = i32[] {1.5})", ":2:18:", "an integer"},
      {"y = f(a = f32[] {nan(0x1)})", ":2:22:", "bits of a NaN"},
      {"y = f(a = f32[3] {1, 2})", ":2:18:", "needs 3 values"},
      {"y = f(a = f32[2, 1] {{1, 2}})", ":2:22:", "needs 1 values"},
      {"y = f(a = f32[9999999999] {1})", ":2:27:", "they hold 1"},
      {"parameter w: f32[n] = {1}", ":2:23:", "complete type"},
      {"y = f() @role(fast)", ":2:15:", "backward"},
      {"f() @name(a)\ng() @name(a)", ":3:1:", "two ops are named"},
      {"f() {\nparameter w\n}", ":3:1:", "out of the block"},
      {"f() block 2 {}", ":2:5:", "Remove the numbers"},
      {"f() block 2 { f() block 1 {} }", ":2:19:", "Remove the numbers"},
      {"f() {", ":2:5:", "Close it"},
      {"}", ":2:1:", "closes nothing"},
      {"// A note.", ":2:1:", "with #"}};
  for (const Case& entry : cases) {
    EXPECT_TRUE(FailsWith([&] { Parse("weir 1\n" + entry.body + "\noutput y"); },
                          {entry.place, entry.phrase}));
  }
  EXPECT_TRUE(FailsWith([] { Parse("input x\noutput x"); }, {":1:1:", "weir 1"}));
  EXPECT_TRUE(FailsWith([] { Parse(""); }, {":1:1:", "weir 1"}));
  EXPECT_TRUE(FailsWith([] { Parse("weir 1\ninput x\n"); }, {":2:8:", "output line"}));
}

TEST(TextLanguage, PlacesTheVerifiersErrors) {
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {"y = rellu(x)\noutput y", "m.weir:3:5:"},
      {"y = if(x) {\n  output x\n} else {\n  t = relu(u)\n  output t\n}\noutput y", "m.weir:6:7:"},
      {"output x, nothing", "m.weir:3:11:"},
      {"input a\ninput x\noutput x", "m.weir:4:7:"},
      {"parameter w: f32[-1]\noutput x", "m.weir:3:11:"}};
  for (const auto& entry : cases) {
    EXPECT_TRUE(
        FailsWith([&] { ParseAndVerify("weir 1\ninput x\n" + entry.first); }, {entry.second}));
  }
}

TEST(TextLanguage, ReadsAHundredThousandOps) {
  std::string text = "weir 1\ninput v0\noutput v100000\n";
  for (int i = 0; i < 100000; ++i) {
    text += "v" + std::to_string(i + 1) + " = relu(v" + std::to_string(i) + ")\n";
  }
  EXPECT_EQ(Parse(text).program.block(0).ops.back().name, "relu_99999");
}

}  // namespace
}  // namespace weir
