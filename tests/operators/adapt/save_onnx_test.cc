#include <gmock/gmock.h>

#include "operators/import/onnx.h"
#include "tests/operators/adapt/support.h"
#include "tests/support/expect_error.h"
#include "tests/support/scratch_folder.h"
#include "weir/onnx.h"

namespace weir::onnx_test {
namespace {

using ::testing::ElementsAre;

class SaveOnnxTest : public ::testing::Test {
 protected:
  AdaptedModel Train(const onnx::ModelProto& proto, const AdaptOptions& options = {}) {
    AdaptedModel adapted =
        Adapt(Load(folder_.Write("in.onnx", proto.SerializeAsString())), options);
    Disturb(adapted);
    return adapted;
  }

  // Checks that the written model computes what the trained one does.
  onnx::ModelProto Save(const AdaptedModel& adapted, const Shape& input,
                        const std::string& name = "out.onnx") {
    SaveOnnx(adapted.model, source_, folder_ / name);
    EXPECT_TRUE(
        Close(Output(Load(folder_ / name), Random(input)), Output(adapted.model, Random(input))));
    onnx::ModelProto written;
    EXPECT_TRUE(written.ParseFromString(folder_.Read(name)));
    return written;
  }

  // One layer, whose weights lie in in.onnx.data.
  onnx::ModelProto WithExternalData() const {
    onnx::TensorProto weights = ProtoOf(Random({200, 100}), "w");
    folder_.Write("in.onnx.data", weights.raw_data());
    weights.clear_raw_data();
    weights.set_data_location(onnx::TensorProto::EXTERNAL);
    weights.add_external_data()->set_key("location");
    weights.mutable_external_data(0)->set_value("in.onnx.data");
    GraphMaker g;
    g.Input("x", F32({"n", 200})).Initializer(weights).Node("MatMul", {"x", "w"}, {"y"});
    return g.Output("y").Proto();
  }

  ScratchFolder folder_;
  std::filesystem::path source_ = folder_ / "in.onnx";
};

GraphMaker Classifier(const char* activation = "Softmax") {
  GraphMaker g;
  g.Input("x", F32({1, 2})).Output("y", F32({1, 4}));
  g.Initializer("w", Random({4, 2})).Initializer("b", Random({4}));
  g.Node("Transpose", {"w"}, {"t"}).Node("MatMul", {"x", "t"}, {"p"}).Named("head");
  g.Node("Add", {"p", "b"}, {"s"}).Node(activation, {"s"}, {"y"});
  return g;
}

Names TypesOfNodes(const onnx::ModelProto& model) {
  Names types;
  for (const onnx::NodeProto& node : model.graph().node()) types.push_back(node.op_type());
  return types;
}

TEST_F(SaveOnnxTest, OnlyTheWeightsChange) {
  onnx::ModelProto proto = Classifier().Proto(13);
  proto.set_doc_string("Grüße");
  proto.add_metadata_props()->set_key("labels");
  proto.mutable_graph()->mutable_node(0)->set_doc_string("a stack trace");
  const AdaptedModel adapted = Train(proto);
  for (onnx::TensorProto& tensor : *proto.mutable_graph()->mutable_initializer()) {
    tensor = ProtoOf(adapted.model.scope.Get(tensor.name()), tensor.name());
  }
  EXPECT_EQ(Save(adapted, {1, 2}).SerializeAsString(), proto.SerializeAsString());
}

TEST_F(SaveOnnxTest, ConstantsOfBothBranchesMayShareAName) {
  const auto branch = [](const Settings& value) {
    GraphMaker g;
    g.Node("Constant", {}, {"w"}, value).Node("MatMul", {"x", "w"}, {"r"});
    return g.Output("r").graph();
  };
  for (const bool flag : {true, false}) {
    GraphMaker g;
    g.Input("x", F32({"n", 2})).Initializer("flag", Tensor::Scalar(flag)).Output("y");
    g.Node("If", {"flag"}, {"y"},
           {{"then_branch", branch({{"value", Random({2})}})},
            {"else_branch", branch({{"value_floats", std::vector<float>{3, 4}}})}});
    const AdaptedModel adapted = Train(g.Proto());
    EXPECT_EQ(Trained(adapted).size(), 2);
    EXPECT_EQ(Save(adapted, {3, 2}).graph().initializer_size(), 1);
  }
}

TEST_F(SaveOnnxTest, UntiedWeightsAndStatistics) {
  GraphMaker g;
  g.Input("x", F32({"n", 2}))
      .Output("y")
      .Node("Constant", {}, {"ones"}, {{"value", Filled({2}, 1)}});
  g.Node("Identity", {"ones"}, {"bias"});
  g.Node("BatchNormalization", {"x", "ones", "bias", "ones", "ones"}, {"y"}).Named("norm");
  for (const int ir_version : {3, 8}) {
    onnx::ModelProto proto = g.Proto();
    proto.set_ir_version(ir_version);
    AdaptedModel adapted = Train(proto);
    adapted.model.scope.Set("norm.mean", Floats({2}, {5, 6}));
    adapted.model.scope.Set("norm.variance", Floats({2}, {7, 8}));
    // Before version 4, an initializer would have to become an input.
    EXPECT_EQ(Save(adapted, {3, 2}).graph().initializer_size(), ir_version == 3 ? 0 : 3);
  }
}

TEST_F(SaveOnnxTest, ANewHeadHasItsShapesDeclared) {
  onnx::ModelProto proto = Classifier().Proto();
  GraphMaker declared;
  declared.Input("t", F32({2, 4})).Input("s", F32({"n", 4})).Input("b", F32({4}));
  *proto.mutable_graph()->mutable_value_info() = declared.graph().input();
  const onnx::ModelProto written = Save(Train(proto, {.num_classes = 3}), {1, 2});
  EXPECT_THAT(TypesOfNodes(written), ElementsAre("MatMul", "Add", "Softmax"));
  EXPECT_EQ(written.graph().initializer_size(), 2);
  GraphMaker expected;
  expected.Input("s", F32({"n", 3})).Input("b", F32({3})).Output("y", F32({1, 3}));
  ASSERT_EQ(written.graph().value_info_size(), 2);
  for (const int i : {0, 1}) {
    EXPECT_EQ(written.graph().value_info(i).SerializeAsString(),
              expected.graph().input(i).SerializeAsString());
  }
  EXPECT_EQ(written.graph().output(0).SerializeAsString(),
            expected.graph().output(0).SerializeAsString());
}

TEST_F(SaveOnnxTest, AResizeAfterANewHeadGetsItsOwnSizes) {
  GraphMaker g;
  g.Input("x", F32({1, 7, 2, 2})).Output("y", F32({1, 7, 4, 4}));
  g.Initializer("sizes", List({1, 7, 4, 4})).Initializer("w", Random({7, 7, 1, 1}));
  g.Node("Resize", {"x", "", "", "sizes"}, {"a"}).Node("Conv", {"a", "w"}, {"b"});
  g.Node("Resize", {"b", "", "", "sizes"}, {"y"}).Named("last");
  const onnx::ModelProto written = Save(Train(g.Proto(), {.num_classes = 3}), {1, 7, 2, 2});
  EXPECT_THAT(written.graph().node(0).input(), ElementsAre("x", "", "", "sizes"));
  EXPECT_THAT(written.graph().node(2).input(), ElementsAre("b", "", "", "last.shape"));
}

TEST_F(SaveOnnxTest, TheSourceCanBeReplacedAgainAndAgain) {
  AdaptedModel adapted = Train(Classifier().Proto(), {.num_classes = 3});
  Save(adapted, {1, 2}, "in.onnx");
  adapted.model.scope.Set("b", Floats({3}, {1, 2, 3}));
  Save(adapted, {1, 2}, "in.onnx");
}

TEST_F(SaveOnnxTest, ExternalDataIsLeftAlone) {
  const AdaptedModel adapted = Train(WithExternalData());
  const std::string data = folder_.Read("in.onnx.data");
  EXPECT_TRUE(FailsWith([&] { SaveOnnx(adapted.model, source_, folder_ / "in.onnx.data"); },
                        {"holds the weights"}));
  EXPECT_EQ(Save(adapted, {1, 200}, "in.onnx").graph().initializer(0).external_data_size(), 0);
  EXPECT_EQ(folder_.Read("in.onnx.data"), data);
}

TEST_F(SaveOnnxTest, AModelTooLargeForOneFileGetsANewDataFile) {
  const AdaptedModel adapted = Train(WithExternalData());
  const std::string data = folder_.Read("in.onnx.data");
  WriteOnnx(adapted.model, {}, source_, source_, {.max_embedded_bytes = 1000});
  EXPECT_THAT(folder_.Names(), ElementsAre("in.onnx", "in.onnx.2.data", "in.onnx.data"));
  EXPECT_EQ(folder_.Read("in.onnx.data"), data);
  EXPECT_TRUE(Close(Load(source_).scope.Get("w"), adapted.model.scope.Get("w")));
}

TEST_F(SaveOnnxTest, AFullDiskLosesNothing) {
  const AdaptedModel adapted = Train(WithExternalData());
  const std::string before = folder_.Read("in.onnx");
  WithFileSizeLimit(1000, [&] {
    EXPECT_TRUE(FailsWith([&] { SaveOnnx(adapted.model, source_, source_); }, {"cannot write"}));
  });
  EXPECT_EQ(folder_.Read("in.onnx"), before);
  EXPECT_THAT(folder_.Names(), ElementsAre("in.onnx", "in.onnx.data"));
}

TEST_F(SaveOnnxTest, TheCheckFindsWhatWouldFailAndLeavesNoFile) {
  const Model model = Train(Classifier().Proto()).model;
  const auto check = [&](const std::string& source, const std::string& path) {
    return [=, this] { CheckSaveOnnx(model, folder_ / source, folder_ / path); };
  };
  check("in.onnx", "out.onnx")();
  EXPECT_THAT(folder_.Names(), ElementsAre("in.onnx"));
  EXPECT_TRUE(FailsWith(check("in.onnx", "nowhere/out.onnx"), {"Create its folder"}));
  EXPECT_TRUE(FailsWith(check("gone.onnx", "out.onnx"), {"gone.onnx"}));
  weir::Save(model, folder_ / "m.weir");
  EXPECT_TRUE(FailsWith(check("m.weir", "out.onnx"), {"only from an ONNX source"}));
  folder_.Write("other.onnx", Classifier("Sigmoid").Bytes());
  EXPECT_TRUE(
      FailsWith(check("other.onnx", "out.onnx"), {"not the model that was trained", "sigmoid"}));
}

}  // namespace
}  // namespace weir::onnx_test
