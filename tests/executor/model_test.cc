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

}  // namespace
}  // namespace weir
