#include "framework/formats/npy.h"

#include <gmock/gmock.h>

#include "framework/formats/bytes.h"
#include "tests/framework/formats/numpy_archives.h"
#include "tests/framework/formats/samples.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

std::string NpyFile(const std::string& descr, const std::string& shape, std::string_view data_hex,
                    const std::string& fortran = "False", char version = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }  \n";
  const std::string length = LittleEndianBytes(header.size()).substr(0, version == 1 ? 2 : 4);
  return std::string("\x93NUMPY") + version + '\0' + length + header + FromHex(data_hex);
}

class Npy : public ::testing::Test {
 protected:
  Tensor Read(std::string_view bytes) const { return ReadNpy(folder_.Write("a.npy", bytes)); }
  auto ReadArchive(std::string_view bytes) const { return ReadNpz(folder_.Write("a.npz", bytes)); }

  const ScratchFolder& folder() const { return folder_; }

 private:
  ScratchFolder folder_;
};

TEST_F(Npy, ReadsEveryHeaderVersion) {
  for (const int version : {1, 2, 3}) {
    EXPECT_TRUE(SameTensor(
        Read(NpyFile("'<f4'", "(2,)", "0000803f000000c0", "False", static_cast<char>(version))),
        Tensor::FromValues<float>({2}, {1, -2})));
  }
}

TEST_F(Npy, ReadsBigEndianScalarsEmptyArraysAndPython2Sizes) {
  EXPECT_TRUE(SameTensor(Read(NpyFile("'>i4'", "()", "00000102")), Tensor::Scalar<int32_t>(258)));
  EXPECT_EQ(ToString(Read(NpyFile("'<f2'", "(3, 0)", "", "True"))), "f16[3, 0]");
  EXPECT_EQ(ToString(Read(NpyFile("\"|u1\"", "(1L, 2L)", "0102"))), "u8[1, 2]");
}

TEST_F(Npy, ReordersFortranArrays) {
  // Element (i, j, k) is stored at i + 2j + 6k.
  EXPECT_TRUE(
      SameTensor(Read(NpyFile("'|i1'", "(2, 3, 2)", "000102030405060708090a0b", "True")),
                 Tensor::FromValues<int8_t>({2, 3, 2}, {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11})));
}

TEST_F(Npy, NormalizesBools) {
  EXPECT_EQ(BytesOf(Read(NpyFile("'|b1'", "(3,)", "00ff02"))), FromHex("000101"));
}

TEST_F(Npy, WritesTheBytesThatNumPyWrites) {
  WriteNpy(folder() / "a.npy", Tensor::FromValues<int16_t>({2}, {1, -2}));
  const std::string archive = FromHex(kStoredHex);
  EXPECT_EQ(folder().Read("a.npy"), archive.substr(archive.find("\x93NUMPY"), 128 + 4));
}

TEST_F(Npy, WritesBf16AsF32) {
  WriteNpy(folder() / "a.npy", Tensor::Scalar(BFloat16(-1.5F)));
  EXPECT_TRUE(SameTensor(ReadNpy(folder() / "a.npy"), Tensor::Scalar(-1.5F)));
}

TEST_F(Npy, RoundTripsRandomTensors) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 60; ++i) {
    const Tensor tensor = RandomTensor(random);
    if (tensor.dtype() == DType::kBF16) continue;
    WriteNpy(folder() / "a.npy", tensor);
    EXPECT_TRUE(SameTensor(ReadNpy(folder() / "a.npy"), tensor));
  }
}

TEST_F(Npy, RefusesByName) {
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {NpyFile("'|O'", "()", ""), "Python objects"},
      {NpyFile("'<U3'", "()", ""), "strings"},
      {NpyFile("'<c8'", "()", ""), "complex"},
      {NpyFile("'<f16'", "()", ""), "extended-precision"},
      {NpyFile("'<M8[ns]'", "()", ""), "dates"},
      {NpyFile("[('a', '<f4')]", "()", ""), "structured"},
      {NpyFile("'<f4'", "(-1,)", ""), "negative"},
      {NpyFile("'<f4'", "(1 1)", "00000000"), "damaged"},
      {NpyFile("'<f4'", "(1000000, 1000000)", ""), "truncated"},
      {NpyFile("'<f4'", "(4294967296, 4294967296)", ""), "too large"},
      {NpyFile("'<f4'", "()", "", "False", 4), "version 4"},
      {FromHex(kStoredHex), "name it .npz"},
      {"1,2,3\n", "numpy.save"}};
  for (const auto& entry : cases) {
    EXPECT_TRUE(FailsWith([&] { Read(entry.first); }, {"a.npy", entry.second}));
  }
}

TEST_F(Npy, SurvivesDamage) {
  const std::string bytes = NpyFile("'>i2'", "(2, 2)", "0001000200030004", "True");
  ExpectEveryPrefixFails(bytes, [&](std::string_view changed) { Read(changed); });
  ExpectMutationsAreSafe(bytes, 500, [&](std::string_view changed) { Read(changed); });
}

TEST_F(Npy, ReadsArchives) {
  for (const std::string_view hex : {kStoredHex, kDeflatedHex, kZip64Hex}) {
    const auto arrays = ReadArchive(FromHex(hex));
    ASSERT_EQ(arrays.size(), 2U);
    EXPECT_TRUE(SameTensor(arrays.at("a"), Tensor::FromValues<int16_t>({2}, {1, -2})));
    EXPECT_TRUE(SameTensor(arrays.at("é/b"), Tensor::Scalar(1.5F)));
  }
}

TEST_F(Npy, RefusesBadArchivesByName) {
  std::string bytes = FromHex(kStoredHex);
  EXPECT_TRUE(FailsWith([&] { ReadArchive(bytes.substr(0, 200)); }, {"a.npz", "truncated"}));
  bytes[bytes.find("\x93NUMPY") + 128] = 9;
  EXPECT_TRUE(FailsWith([&] { ReadArchive(bytes); }, {"a.npz", "a.npy", "checksum"}));
  EXPECT_TRUE(FailsWith([&] { ReadArchive(NpyFile("'|u1'", "()", "01")); }, {"Name it .npy"}));
}

TEST_F(Npy, SurvivesDamagedArchives) {
  const Reader read = [&](std::string_view changed) { ReadArchive(changed); };
  ExpectEveryPrefixFails(FromHex(kZip64Hex), read);
  for (const std::string_view hex : {kStoredHex, kDeflatedHex, kZip64Hex}) {
    ExpectMutationsAreSafe(FromHex(hex), 400, read);
  }
}

}  // namespace
}  // namespace weir
