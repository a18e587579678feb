// Tensors in all their encodings, external data, and damaged files.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include "framework/tensor_values.h"
#include "operators/import/onnx.h"
#include "tests/operators/import/onnx_maker.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"

namespace weir::onnx_test {
namespace {

namespace fs = std::filesystem;
using Doubles = std::vector<double>;

// 64 KiB, the least that is deferred.
Tensor LargeTensor(float first = 0) {
  std::vector<float> values(16384);
  std::iota(values.begin(), values.end(), first);
  return Floats({128, 128}, values);
}

std::string BytesOf(const Tensor& tensor) { return ProtoOf(tensor).raw_data(); }

onnx::TensorProto WithoutData(DType dtype, const Shape& shape) {
  onnx::TensorProto proto = ProtoOf(Tensor(dtype, shape), "w");
  proto.clear_raw_data();
  return proto;
}

std::string ModelOf(const onnx::TensorProto& tensor) {
  return GraphMaker().Initializer(tensor).Output("w").Bytes();
}

Doubles ValuesOf(const onnx::TensorProto& tensor) {
  return ValuesAs<double>(ImportBytes(ModelOf(tensor)).scope.Get("w"));
}

std::string ExternalModel(const std::map<std::string, std::string>& entries) {
  onnx::TensorProto tensor = WithoutData(DType::kF32, {128, 128});
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  for (const auto& [key, value] : entries) {
    auto& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  }
  return ModelOf(tensor);
}

// Has sub-graphs, tensors and rules that ask for facts.
std::string VariedModel() {
  GraphMaker branch;
  branch.Node("Constant", {}, {"k"}, {{"value", Floats({2}, {1, 2})}});
  branch.Node("PRelu", {"v", "k"}, {"b"}).Output("b");
  GraphMaker body;
  body.Input("i").Input("go").Input("v");
  body.Node("If", {"go"}, {"n"},
            {{"then_branch", branch.graph()}, {"else_branch", branch.graph()}});
  body.Output("go").Output("n").Output("v", {DType::kF32, {1, 2}});
  GraphMaker g;
  g.Input("x", {DType::kF32, {1, 1, 4}}).Initializer("w", Floats({1, 1, 1}, {3}));
  g.Initializer("s", Longs({2}, {2, -1})).Initializer("m", Longs({}, {3}));
  g.Node("Conv", {"x", "w"}, {"c"}, {{"pads", Ints{0, 0}}}).Node("Reshape", {"c", "s"}, {"r"});
  g.Node("Split", {"r"}, {"p", "q"}, {{"split", Ints{1, 1}}});
  g.Node("Gemm", {"p", "q"}, {"g"}, {{"transB", 1}, {"alpha", 2.0F}});
  g.Node("Loop", {"m", "", "p"}, {"l", "all"}, {{"body", body.graph()}});
  g.Node("Softmax", {"all"}, {"y"}).Node("Clip", {"y", "w"}, {"z"});
  return g.Output("z").Bytes(11);
}

class OnnxFile : public ::testing::Test {
 protected:
  fs::path Write(const fs::path& name, const std::string& bytes) const {
    fs::create_directories((folder_ / name).parent_path());
    return folder_.Write(name, bytes);
  }

  ScratchFolder folder_;
};

TEST(OnnxTensors, ReadsEveryTypedField) {
  for (const DType dtype : {DType::kI8, DType::kI16, DType::kI32}) {
    onnx::TensorProto tensor = WithoutData(dtype, {1});
    tensor.add_int32_data(-100);
    EXPECT_EQ(ValuesOf(tensor), Doubles{-100});
  }
  const auto from_int32 = [](DType dtype, int32_t value) {
    onnx::TensorProto tensor = WithoutData(dtype, {});
    tensor.add_int32_data(value);
    return ValuesOf(tensor).at(0);
  };
  EXPECT_EQ(from_int32(DType::kU8, 200), 200);
  EXPECT_EQ(from_int32(DType::kU16, 60000), 60000);
  EXPECT_EQ(from_int32(DType::kBool, 256), 1);
  EXPECT_EQ(from_int32(DType::kF16, 0xC100), -2.5);
  EXPECT_EQ(from_int32(DType::kBF16, 0x3FC0), 1.5);
  for (const DType dtype : {DType::kF32, DType::kF64, DType::kI64, DType::kU32, DType::kU64}) {
    onnx::TensorProto tensor = WithoutData(dtype, {1});
    if (dtype == DType::kF32) tensor.add_float_data(4e9F);
    if (dtype == DType::kF64) tensor.add_double_data(4e9);
    if (dtype == DType::kI64) tensor.add_int64_data(4'000'000'000);
    if (dtype == DType::kU32 || dtype == DType::kU64) tensor.add_uint64_data(4'000'000'000);
    EXPECT_EQ(ValuesOf(tensor), Doubles{4e9});
  }
  EXPECT_EQ(ValuesOf(WithoutData(DType::kF32, {2, 0})), Doubles{});
}

TEST(OnnxTensors, ChecksSizesBeforeAllocating) {
  onnx::TensorProto tensor = WithoutData(DType::kF32, {1});
  tensor.set_dims(0, int64_t{1} << 44);
  EXPECT_TRUE(FailsWith([&] { ValuesOf(tensor); }, {"\"w\"", "has 0 elements"}));
  tensor.set_raw_data("four");
  EXPECT_TRUE(FailsWith([&] { ValuesOf(tensor); }, {"\"w\"", "has 4 bytes"}));
  tensor.set_dims(0, -1);
  EXPECT_TRUE(FailsWith([&] { ValuesOf(tensor); }, {"negative"}));
}

TEST_F(OnnxFile, NormalisesBools) {
  for (const int64_t count : {3, 70000}) {
    onnx::TensorProto tensor = WithoutData(DType::kBool, {count});
    tensor.set_raw_data(std::string(count - 1, '\xFE') + '\0');
    const Model model = ImportOnnx(Write("m.onnx", ModelOf(tensor)));
    EXPECT_EQ(BytesOf(model.scope.Get("w")), std::string(count - 1, '\1') + '\0');
  }
}

TEST_F(OnnxFile, ReadsLargeTensorsOnlyWhenAsked) {
  GraphMaker branch;
  branch.Node("Constant", {}, {"inner"}, {{"value", LargeTensor(1)}});
  branch.Node("MatMul", {"w", "inner"}, {"p"}).Output("p");
  GraphMaker g;
  g.Input("c").Initializer("w", LargeTensor()).Initializer("small", Floats({1}, {5}));
  g.Node("If", {"c"}, {"y"}, {{"then_branch", branch.graph()}, {"else_branch", branch.graph()}});
  const fs::path path = Write("modèle 1.onnx", g.Output("y").Bytes());

  const Model read = ImportOnnx(path);
  EXPECT_EQ(BytesOf(read.scope.Get("w")), BytesOf(LargeTensor()));
  EXPECT_EQ(BytesOf(read.scope.Get("inner")), BytesOf(LargeTensor(1)));
  EXPECT_EQ(read.program, g.Import().program);

  const Model unread = ImportOnnx(path);
  fs::resize_file(path, 10);
  EXPECT_EQ(unread.scope.Get("small").values<float>()[0], 5);
  for (const char* name : {"w", "inner"}) {
    EXPECT_TRUE(FailsWith([&] { unread.scope.Get(name).data(); }, {"modèle 1.onnx", "rewritten"}));
  }
}

TEST_F(OnnxFile, ReadsExternalDataThatOutlivesItsFile) {
  const fs::path data = Write("sub/w.bin", "pad" + BytesOf(LargeTensor()) + "more");
  const Model model =
      ImportOnnx(Write("m.onnx", ExternalModel({{"location", "sub/w.bin"}, {"offset", "3"}})));
  fs::remove(data);
  EXPECT_EQ(BytesOf(model.scope.Get("w")), BytesOf(LargeTensor()));
}

TEST_F(OnnxFile, ReadsExternalDataFromBeyondFourGigabytes) {
  // The hole takes no room.
  constexpr uint64_t kOffset = (uint64_t{1} << 32) + 5;
  const fs::path data = Write("w.bin", "");
  fs::resize_file(data, kOffset);
  std::ofstream(data, std::ios::app | std::ios::binary) << BytesOf(LargeTensor());
  const Model model = ImportOnnx(
      Write("m.onnx", ExternalModel({{"location", "w.bin"}, {"offset", std::to_string(kOffset)}})));
  EXPECT_EQ(BytesOf(model.scope.Get("w")), BytesOf(LargeTensor()));
}

TEST_F(OnnxFile, FollowsTheLinksOfAHuggingFaceCache) {
  Write("blobs/aaaa", ExternalModel({{"location", "m.onnx_data"}}));
  Write("blobs/bbbb", BytesOf(LargeTensor()));
  const fs::path snapshot = folder_ / "snapshots/main";
  fs::create_directories(snapshot);
  fs::create_symlink("../../blobs/aaaa", snapshot / "m.onnx");
  fs::create_symlink("../../blobs/bbbb", snapshot / "m.onnx_data");
  EXPECT_EQ(BytesOf(ImportOnnx(snapshot / "m.onnx").scope.Get("w")), BytesOf(LargeTensor()));
}

TEST_F(OnnxFile, FollowsLinksIntoTheBlobsThatHuggingFaceRepositoriesShare) {
  Write("repo/blobs/aaaa", ExternalModel({{"location", "m.onnx_data"}}));
  Write("blobs/cc/cccc", BytesOf(LargeTensor()));
  fs::create_symlink("../../blobs/cc/cccc", folder_ / "repo/blobs/bbbb");
  const fs::path snapshot = folder_ / "repo/snapshots/main/onnx";
  fs::create_directories(snapshot);
  fs::create_symlink("../../../blobs/aaaa", snapshot / "m.onnx");
  fs::create_symlink("../../../blobs/bbbb", snapshot / "m.onnx_data");
  EXPECT_EQ(BytesOf(ImportOnnx(snapshot / "m.onnx").scope.Get("w")), BytesOf(LargeTensor()));
}

TEST_F(OnnxFile, RefusesBadExternalData) {
  const fs::path outside = Write("outside.bin", BytesOf(LargeTensor()));
  Write("model/w.bin", BytesOf(LargeTensor()));
  const auto fails = [&](const std::map<std::string, std::string>& entries, const char* phrase) {
    const fs::path path = Write("model/m.onnx", ExternalModel(entries));
    return FailsWith([&] { ImportOnnx(path); }, {"m.onnx", "\"w\"", phrase});
  };
  EXPECT_TRUE(fails({{"location", "../outside.bin"}}, "outside the model's folder"));
  EXPECT_TRUE(fails({{"location", "a/../../outside.bin"}}, "outside the model's folder"));
  EXPECT_TRUE(fails({{"location", outside.string()}}, "outside the model's folder"));
  fs::create_symlink("../outside.bin", folder_ / "model/link.bin");
  fs::create_directory_symlink("..", folder_ / "model/up");
  EXPECT_TRUE(fails({{"location", "link.bin"}}, "leads outside the model's folder"));
  EXPECT_TRUE(fails({{"location", "up/outside.bin"}}, "leads outside the model's folder"));
  Write("model/pointer.bin", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(fails({{"location", "pointer.bin"}}, "pointer.bin\" is a Git LFS pointer"));
  EXPECT_TRUE(fails({{"location", "gone.bin"}}, "gone.bin\" is missing"));
  EXPECT_TRUE(fails({}, "no file is named"));
  EXPECT_TRUE(fails({{"location", "w.bin"}, {"offset", "1"}}, "w.bin\" is truncated"));
  EXPECT_TRUE(fails({{"location", "w.bin"}, {"offset", "-1"}}, "no count of bytes"));
  EXPECT_TRUE(fails({{"location", "w.bin"}, {"length", "8"}}, "has 8 bytes"));
  EXPECT_TRUE(FailsWith([] { ImportBytes(ExternalModel({{"location", "w.bin"}})); },
                        {"w.bin", "from its path"}));
}

TEST_F(OnnxFile, ReadsATensorFile) {
  const fs::path path = Write("input_0.pb", ProtoOf(LargeTensor()).SerializeAsString());
  const Tensor tensor = ReadOnnxTensor(path);
  fs::resize_file(path, 100);
  EXPECT_EQ(ToString(tensor), "f32[128, 128]");
  EXPECT_EQ(BytesOf(tensor), BytesOf(LargeTensor()));
  EXPECT_TRUE(FailsWith([&] { ReadOnnxTensor(path); }, {"input_0.pb", "truncated"}));
}

TEST_F(OnnxFile, RefusesOtherFiles) {
  EXPECT_TRUE(FailsWith([&] { ImportOnnx(Write("a.onnx", "")); }, {"a.onnx", "empty"}));
  EXPECT_TRUE(FailsWith([&] { ImportOnnx(Write("b.onnx", "<!DOCTYPE html>")); }, {"not ONNX"}));
  EXPECT_TRUE(FailsWith([&] { ImportOnnx(folder_ / "c.onnx"); }, {"c.onnx", "the path"}));
}

TEST(OnnxDamage, EveryTruncationIsAnError) {
  const std::string bytes = VariedModel();
  ImportBytes(bytes);
  for (size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_TRUE(FailsWith([&] { ImportBytes(bytes.substr(0, size)); }, {"truncated"})) << size;
  }
}

TEST(OnnxDamage, NestingIsLimited) {
  const auto nested = [](int depth) {
    onnx::GraphProto graph = GraphMaker().Output("c", {DType::kBool, {1}}).graph();
    const onnx::GraphProto leaf = graph;
    for (int i = 0; i < depth; ++i) {
      GraphMaker g;
      if (i == depth - 1) g.Input("c");
      g.Node("If", {"c"}, {"y"}, {{"then_branch", graph}, {"else_branch", leaf}}).Output("y");
      graph = g.graph();
    }
    onnx::ModelProto model = GraphMaker().Proto();
    *model.mutable_graph() = graph;
    return ImportBytes(model.SerializeAsString());
  };
  EXPECT_EQ(nested(30).program.blocks().size(), 61);
  EXPECT_TRUE(FailsWith([&] { nested(31); }, {"more than 30 deep"}));
}

TEST(OnnxDamage, MutantsImportOrFailSilently) {
  const std::string original = VariedModel();
  std::mt19937 random(11);
  int imported = 0;
  int refused = 0;
  ::testing::internal::CaptureStderr();
  for (int round = 0; round < 10000; ++round) {
    std::string bytes = original;
    for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
      // Bytes from elsewhere in the file are often names and tags, and so get past the parser.
      bytes[random() % bytes.size()] =
          random() % 2 == 0 ? static_cast<char>(random()) : original[random() % original.size()];
    }
    try {
      ImportBytes(bytes);
      ++imported;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(imported, 100);
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace weir::onnx_test
