// What the text and the protobuf form must both do.

#include "framework/formats/protobuf_format.h"
#include "framework/formats/text_format.h"
#include "framework/ir/verifier.h"
#include "tests/framework/formats/samples.h"
#include "tests/released/files.h"
#include "tests/support/expect_error.h"

namespace weir {
namespace {

ProgramFile ParseAnyText(std::string_view text) {
  return ParseText(text, "m.weir", AcceptAnyProgram);
}

std::string Sample(const std::string& name) { return ReleasedBytes("version_1/syntax/" + name); }

TEST(ProgramFormats, RandomProgramsRoundTrip) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 1000; ++i) {
    const Program program = RandomProgram(random);
    const std::string weights = RandomName(random);
    const std::string text = PrintText(program, weights);
    for (const ProgramFile& file :
         {ParseAnyText(text), ParseProtobuf(SerializeProtobuf(program, weights))}) {
      ASSERT_TRUE(file.model.program == program) << text;
      // The text also tells apart what equality does not: the signs of zeros, the bits of NaNs.
      ASSERT_EQ(PrintText(file.model.program, file.weights), text);
    }
  }
}

TEST(ProgramFormats, EveryTruncationIsDetected) {
  std::mt19937_64 random(4);
  const Program sample = ParseAnyText(Sample("m.weir")).model.program;
  for (const Program& program : {Program(), sample, RandomProgram(random), RandomProgram(random)}) {
    ExpectEveryPrefixFails(SerializeProtobuf(program, "w"), ParseProtobuf);
    std::string text = PrintText(program, "w");
    text.pop_back();  // The final newline is optional.
    ExpectEveryPrefixFails(text, ParseAnyText);
  }
}

TEST(ProgramFormats, DamageNeitherCrashesNorPrints) {
  ::testing::internal::CaptureStderr();
  // Whatever is accepted must also be a program that can be verified and written.
  const auto use = [](const Program& program) {
    EXPECT_TRUE(ParseAnyText(PrintText(program, "")).model.program == program);
    EXPECT_THROW(Verify(program), Error);
  };
  ExpectMutationsAreSafe(Sample("m.weir"), 3000,
                         [&](std::string_view text) { use(ParseAnyText(text).model.program); });
  ExpectMutationsAreSafe(Sample("m.weirpb"), 3000,
                         [&](std::string_view bytes) { use(ParseProtobuf(bytes).model.program); });
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST(ProgramFormats, ANewerVersionIsRefusedByName) {
  const std::string protobuf = FromHex("0a04574549521507000000ffff");
  EXPECT_EQ(DetectWeirFormat(protobuf), WeirFormat::kProtobuf);
  EXPECT_TRUE(FailsWith([&] { ParseProtobuf(protobuf); }, {"version 7", "Upgrade"}));
  EXPECT_TRUE(FailsWith([&] { ParseAnyText("weir 7\n$%& <>"); }, {"version 7", "Upgrade"}));
}

TEST(ProgramFormats, DetectsByContent) {
  EXPECT_EQ(DetectWeirFormat("\xef\xbb\xbf# A note.\r\n\r\n  weir\t1"), WeirFormat::kText);
  EXPECT_EQ(DetectWeirFormat(std::string(4096, '#')), WeirFormat::kText);
  EXPECT_EQ(DetectWeirFormat(SerializeProtobuf({}, "")), WeirFormat::kProtobuf);
  for (const char* other : {"", "\x08\x09\x12\x07pytorch", "{}", "# A title\nText", "weird"}) {
    EXPECT_EQ(DetectWeirFormat(other), std::nullopt) << other;
  }
}

TEST(ProgramFormats, NestingIsLimited) {
  Program program;
  for (int parent = 0; parent < kMaxBlockDepth; ++parent) {
    program.AppendOp(parent, {.type = "f", .blocks = {program.AddBlock(parent)}});
  }
  EXPECT_TRUE(ParseAnyText(PrintText(program, "")).model.program == program);
  program.AddBlock(kMaxBlockDepth);
  EXPECT_TRUE(FailsWith([&] { PrintText(program, ""); }, {"nested"}));

  std::string deep = "weir 1\n";
  for (int i = 0; i < 100000; ++i) deep += "f() {\n";
  EXPECT_TRUE(FailsWith([&] { ParseAnyText(deep); }, {"m.weir:66:5:", "nested"}));
  deep = "weir 1\nf(t = f32[1, 1] " + std::string(100000, '{');
  EXPECT_TRUE(FailsWith([&] { ParseAnyText(deep); }, {"m.weir:2:19:"}));
}

}  // namespace
}  // namespace weir
