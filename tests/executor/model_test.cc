#include <gmock/gmock.h>

#include "platform/atomic_file.h"
#include "tests/support/expect_error.h"
#include "tests/support/models.h"
#include "tests/support/scratch_folder.h"

namespace weir {
namespace {

class ModelTest : public ::testing::Test {
 protected:
  Tensor Run(const Model& loaded) const {
    return Executor().Run(loaded.program, loaded.scope, RandomFeeds(model.program))[0];
  }

  // The weights are large enough to be read on demand, and packed in several pieces.
  const Model model = WithRandomWeights(R"(
      input x: f32[1, 333]; input w: f32[333, 450]; input wt: f32[301, 450]
      h = matmul(x, w); y = matmul(h, wt, transpose_b = true); output y)");
  const ScratchFolder folder;
};

TEST_F(ModelTest, ASavedModelLoadsFromItsFolderAndOutlivesIt) {
  for (const char* name : {"modèle 1.weir", "m.weirpb"}) {
    const std::filesystem::path inner = folder.path() / "inner";
    std::filesystem::create_directory(inner);
    Save(model, inner / name);
    const Model loaded = Load(inner);
    std::filesystem::remove_all(inner);
    EXPECT_EQ(loaded.program, model.program);
    EXPECT_TRUE(AreClose(Run(loaded), Run(model), 0));
  }
}

TEST_F(ModelTest, SaysWhatIsWrongWithAPath) {
  EXPECT_TRUE(FailsWith([&] { Load(folder.path() / "none.onnx"); },
                        {"none.onnx", "no such file", "Check"}));
  EXPECT_TRUE(FailsWith([&] { Load(folder.path()); }, {"has no .onnx"}));
  WriteFileAtomically(folder.path() / "a.onnx", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(FailsWith([&] { Load(folder.path()); }, {"a.onnx", "git lfs pull"}));
  WriteFileAtomically(folder.path() / "b.onnx", "PK\x03\x04");
  EXPECT_TRUE(FailsWith([&] { Load(folder.path() / "b.onnx"); }, {"torch.onnx.export"}));
  EXPECT_TRUE(FailsWith([&] { Load(folder.path()); }, {"several", "\"a.onnx\", \"b.onnx\""}));
}

TEST_F(ModelTest, NamesTheFilesOfOtherPrograms) {
  using std::string_literals::operator""s;
  const std::pair<std::string, const char*> files[] = {
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"PK\x03\x04\0\0\x08\x08"s, "PyTorch"},
      // How torch.save started a file before version 1.6.
      {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19", "PyTorch"},
      {"\x80\x05\x95 a pickle", "Python pickle"},
      {"<!DOCTYPE html>", "web page"},
      {"GGUF\x03\0\0\0"s, "GGUF"},
      {"\x1c\0\0\0TFL3"s, "TensorFlow Lite"}};
  const auto program = folder.Write("m.weir", "weir 1\nweights \"w\"\nparameter p\noutput p\n");
  EXPECT_TRUE(FailsWith([&] { Load(program); }, {"/w\"", "is missing"}));
  for (const auto& [bytes, phrase] : files) {
    EXPECT_TRUE(FailsWith([&] { Load(folder.Write("m.onnx", bytes)); }, {"m.onnx", phrase}));
    EXPECT_TRUE(FailsWith([&] { LoadFromBytes(std::as_bytes(std::span(bytes))); }, {phrase}));
    folder.Write("w", bytes);
    EXPECT_TRUE(FailsWith([&] { Load(program); }, {"/w\"", phrase}));
  }
  // The length of its header looks like the start of a pickle.
  const auto weights = folder.Write("model.bin", "\x80\x02\0\0\0\0\0\0{"s);
  EXPECT_TRUE(FailsWith([&] { Load(weights); }, {"only weights"}));
}

TEST_F(ModelTest, DoesNotTakeAProducersNameForAnotherFormat) {
  const auto path = folder.Write("m.onnx", "\x08\x08\x12\x09ORTModule");
  EXPECT_TRUE(FailsWith([&] { Load(path); }, {"cannot import"}));
}

TEST_F(ModelTest, NamesTheCheckpointInAFolderWithoutAProgram) {
  folder.Write("config.json", "{}");
  folder.Write("pytorch_model.bin", "PK\x03\x04");
  EXPECT_TRUE(FailsWith([&] { Load(folder.path()); }, {"pytorch_model.bin", "Export"}));
}

}  // namespace
}  // namespace weir
