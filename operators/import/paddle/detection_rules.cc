// The decoding and filtering of boxes with which PaddleDetection's exports end.

#include <cmath>

#include "operators/import/paddle/rules.h"
#include "platform/fail.h"

namespace weir::paddle_import {
namespace {

// Sets all but the `count` largest of each row along the last axis to -inf. -1 keeps all.
Term KeepLargest(NodeContext& node, const Term& scores, int64_t count) {
  if (count < 0) return scores;
  const Term best = scores.Call("top_k_indices", {Min(node.Longs({count}), Extent(scores, -1))});
  const Term places = Positions(scores).Call("gather_elements", {best}, {{"axis", -1}});
  const Term none = Filled(Count(scores), scores.dtype(), -INFINITY);
  return Reshape(Scatter(none, places, Gather(Flat(scores), places)), {ShapeOf(scores)});
}

// The boxes are [images, boxes, 4] and the scores [images, classes, boxes].
std::string MulticlassNms(NodeContext& node) {
  if (node.rank("Scores") != 3) Fail("with boxes for each class");
  if (node.number("nms_eta", 1) < 1) Fail("with an adaptive threshold");
  const Term boxes = node.term("BBoxes");
  const Term scores = node.term("Scores");
  const Term nothing = scores.Number(-INFINITY);
  const Term classes = Extent(scores, 1);
  const Term count = Extent(scores, 2);
  const std::string is_background =
      Equal(Unsqueeze(Iota(classes), {1}), node.Longs({node.integer("background_label", 0)}));
  const Term candidates =
      KeepLargest(node, Select(is_background, nothing, scores), node.integer("nms_top_k"));
  // Coordinates in pixels include the last one.
  const Term extents =
      node.flag("normalized", true) ? boxes : boxes + Cast(node.Longs({0, 0, 1, 1}), boxes.dtype());
  const Term kept =
      count.Named(extents.Call("suppress_boxes", {candidates, boxes.Number(INFINITY),
                                                  boxes.Number(node.number("nms_threshold", 0.3)),
                                                  boxes.Number(node.number("score_threshold"))}));

  const Term kept_scores =
      Select(kept > -1, scores.Call("gather_elements", {kept}, {{"axis", 2}}), nothing);
  const Term best = KeepLargest(node, kept_scores.Call("flatten"), node.integer("keep_top_k"));
  const Term is_final(node, best > -INFINITY, DType::kBool);
  const Term places = Unsqueeze(TruePositions(node, is_final), {1});
  const Term row = places / Max(count, count.Number(1));
  const Term index = row / classes * count + Gather(Flat(kept), places);
  node.SetOutputs("Index", 1, {Cast(index, DType::kI32).name()});
  node.SetOutputs("NmsRoisNum", 2, {SumOver(Cast(is_final, DType::kI32), {1}).name()});
  return Join({Cast(row.Call("mod", {classes}), scores.dtype()), Gather(Flat(best), places),
               Gather(boxes.Call("flatten", {}, {{"axis", 2}}), Flat(index))},
              1);
}

// For each anchor, the channels are x, y, width, height, confidence and the classes.
std::string YoloBox(NodeContext& node) {
  node.Ignore("iou_aware_factor");
  if (node.flag("iou_aware", false)) Fail("with iou_aware");
  const Term x = node.term("X");
  const auto real = [&](const Term& integers) { return Cast(integers, x.dtype()); };
  const Term anchors =
      Reshape(real(node.Longs(node.integers("anchors"))), {node.Longs({-1, 1, 1, 2})});
  const Term channels = node.Longs({node.integer("class_num")}) + 5;
  const Term rows = Transpose(
      Reshape(x, {Extent(x, 0), Extent(anchors, 0), channels, ShapeOf(x, 2)}), {0, 1, 3, 4, 2});
  const auto part = [&](int64_t first, int64_t end) {
    return Slice(rows, 4, node.Longs({first}), node.Longs({end}));
  };

  // Pairs are x and y.
  const Term grid = Join({Extent(x, 3), Extent(x, 2)});
  const Term cell = Unsqueeze(Iota(Extent(x, 3)), {1}) * node.Longs({1, 0}) +
                    Unsqueeze(Iota(Extent(x, 2)), {1, 2}) * node.Longs({0, 1});
  const Term image =
      Unsqueeze(Gather(node.As("ImgSize", x.dtype()), node.Longs({1, 0}), 1), {1, 2, 3});
  const double spread = node.number("scale_x_y", 1);
  const Term centre =
      (real(cell) + part(0, 2).Call("sigmoid") * spread - (spread - 1) / 2) * image / real(grid);
  const Term half = part(2, 4).Call("exp") * anchors * image /
                    (real(grid) * (2 * node.number("downsample_ratio", 32)));
  const Term corners = node.flag("clip_bbox", true)
                           ? Join({(centre - half).Call("relu"), Min(centre + half, image - 1)}, 4)
                           : Join({centre - half, centre + half}, 4);

  const Term confidence = part(4, 5).Call("sigmoid");
  const auto listed = [&](const Term& values) {
    const Term kept = Select(confidence < node.number("conf_thresh", 0.01), x.Number(0), values);
    return Reshape(kept, {Extent(x, 0), ShapeOf(rows, 1, 4).Call("reduce_prod"), Extent(kept, 4)});
  };
  node.SetOutputs("Scores", 1, {listed(confidence * part(5, INT64_MAX).Call("sigmoid")).name()});
  return listed(corners);
}

}  // namespace

void AddDetectionRules(Rules& rules) {
  rules.Add("multiclass_nms3", "multiclass_nms3 BBoxes Scores RoisNum", MulticlassNms);
  rules.Add("yolo_box", "yolo_box X ImgSize", YoloBox);
}

}  // namespace weir::paddle_import
