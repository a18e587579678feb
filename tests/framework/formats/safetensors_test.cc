#include "framework/formats/safetensors.h"

#include <numeric>

#include "framework/storage.h"
#include "tests/framework/formats/samples.h"
#include "tests/released/files.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

NamedTensors Read(std::string_view bytes) { return ReadSafetensors({bytes, "the sample"}); }

std::string Serialize(const NamedTensors& tensors) {
  std::string bytes;
  SerializeSafetensors(tensors, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

std::string File(const std::string& header, size_t data_bytes) {
  return LittleEndianBytes<uint64_t>(header.size()) + header + std::string(data_bytes, '\2');
}

std::string FileOfOne(const std::string& dtype, const std::string& shape,
                      const std::string& offsets, size_t data_bytes) {
  return File(R"({"w":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" +
                  offsets + "}}",
              data_bytes);
}

Tensor Counting(int64_t count) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return Tensor::FromValues({count}, values);
}

std::string WrittenByPython() { return ReleasedBytes("version_1/syntax/m.safetensors"); }

TEST(Safetensors, ReadsWhatThePythonPackageWrites) {
  const NamedTensors tensors = Read(WrittenByPython());
  ASSERT_EQ(tensors.size(), 4U);
  EXPECT_TRUE(SameTensor(tensors.at("w"), Tensor::FromValues<float>({2, 2}, {1, 2, 3, 4})));
  EXPECT_TRUE(SameTensor(tensors.at("n"), Tensor::Scalar<int64_t>(-3)));
  EXPECT_TRUE(SameTensor(tensors.at("m"), Tensor::FromValues<bool>({2}, {true, false})));
  EXPECT_EQ(ToString(tensors.at("e")), "f16[0, 2]");
}

TEST(Safetensors, WritesAlignedTensors) {
  const std::string header = R"({"a":{"data_offsets":[4,5],"dtype":"U8","shape":[]},)"
                             R"("b":{"data_offsets":[0,4],"dtype":"I32","shape":[1]}}       )";
  EXPECT_EQ(Serialize({{"a", Tensor::Scalar<uint8_t>(7)}, {"b", Counting(1)}}),
            FromHex("7000000000000000") + header + FromHex("0000000007"));
}

TEST(Safetensors, NormalizesBools) {
  EXPECT_EQ(BytesOf(Read(FileOfOne("BOOL", "[2]", "[0,2]", 2)).at("w")), "\1\1");
}

TEST(Safetensors, RoundTripsAnyNamesAndTensors) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 100; ++round) {
    NamedTensors tensors;
    for (int i = 0; i < round % 8; ++i) tensors[RandomName(random)] = RandomTensor(random);
    const NamedTensors read = Read(Serialize(tensors));
    ASSERT_EQ(read.size(), tensors.size());
    for (const auto& [name, tensor] : tensors) EXPECT_TRUE(SameTensor(read.at(name), tensor));
  }
}

TEST(Safetensors, DefersLargeTensorsEvenThroughWriting) {
  const ScratchFolder folder;
  WriteSafetensors(folder / "w", {{"large", Counting(16384)}, {"small", Counting(16383)}});
  const NamedTensors tensors = ReadSafetensors(ByteSource(folder / "w"));
  WriteSafetensors(folder / "copy", tensors);
  EXPECT_EQ(folder.Read("copy"), folder.Read("w"));

  std::filesystem::resize_file(folder / "w", 10);
  EXPECT_TRUE(SameTensor(tensors.at("small"), Counting(16383)));
  EXPECT_TRUE(FailsWith([&] { tensors.at("large").data(); }, {"rewritten"}));
}

TEST(Safetensors, CopiesLargeTensorsFromMemory) {
  std::string bytes = Serialize({{"w", Counting(20000)}});
  const NamedTensors tensors = Read(bytes);
  std::ranges::fill(bytes, 0);
  EXPECT_TRUE(SameTensor(tensors.at("w"), Counting(20000)));
}

TEST(Safetensors, RefusesByName) {
  const std::string entry = R"({"dtype":"U8","shape":[1],"data_offsets":[0,1]})";
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {FileOfOne("F8_E4M3", "[1]", "[0,1]", 1), "F8_E4M3"},
      {FileOfOne("F32", "[2]", "[0,4]", 4), "8 bytes of f32[2]"},
      {FileOfOne("F32", "[-1]", "[0,4]", 4), "shape"},
      {FileOfOne("F32", "[1]", "[0,18446744073709551615]", 4), "data_offsets"},
      {FileOfOne("F32", "[1]", "[4,8]", 8), "starts at 4"},
      {FileOfOne("F32", "[1]", "[0,4]", 5), "after its last tensor"},
      {FileOfOne("F32", "[1000000000]", "[0,4000000000]", 4), "truncated"},
      {File(R"({"a":)" + entry + R"(,"b":)" + entry + "}", 1), "starts at 0"},
      {File(R"({"w":3})", 0), "no dtype"},
      {File(std::string(20000, '[') + std::string(20000, ']'), 0), "not a safetensors file"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"}};
  for (const auto& sample : cases) {
    EXPECT_TRUE(FailsWith([&] { Read(sample.first); }, {"the sample", sample.second}));
  }
}

TEST(Safetensors, SurvivesDamage) {
  ExpectEveryPrefixFails(WrittenByPython(), Read);
  ExpectMutationsAreSafe(WrittenByPython(), 2000, Read);
}

}  // namespace
}  // namespace weir
