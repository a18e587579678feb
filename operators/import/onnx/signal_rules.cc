// Windows and Fourier transforms. A transform is a product with its matrix, in f64.

#include <numbers>

#include "operators/import/onnx/formula.h"
#include "operators/import/onnx/rules.h"

namespace weir::onnx_import {
namespace {

using enum DType;

constexpr double kTurn = 2 * std::numbers::pi;

Term SizeInput(NodeContext& node, size_t input) { return Flat(InputAs(node, input, kI64)); }

std::string CosineWindow(NodeContext& node, double mean, double first, double second) {
  const Term size = SizeInput(node, 0);
  const Term period = Cast(node.flag("periodic", true) ? size : size - 1, kF64);
  const Term angles = Cast(Iota(size), kF64) * kTurn / period;
  return Cast(mean - angles.Call("cos") * first + (angles * 2).Call("cos") * second,
              DTypeIn(node, "output_datatype", kF32));
}

std::string HammingWindow(NodeContext& node) {
  if (node.opset() < 29) return CosineWindow(node, 25.0 / 46, 21.0 / 46, 0);
  return CosineWindow(node, node.number("alpha", 0.54F), node.number("beta", 0.46F), 0);
}

// Triangles between corners that are evenly spaced in mels, and then rounded down to bins.
std::string MelWeightMatrix(NodeContext& node) {
  const Term bands = SizeInput(node, 0);
  const Term length = SizeInput(node, 1);
  // Mels are a multiple of this logarithm.
  const Term low = (InputAs(node, 3, kF64) / 700).Call("log1p");
  const Term high = (InputAs(node, 4, kF64) / 700).Call("log1p");
  const Term mels = low + Cast(Iota(bands + 2), kF64) * (high - low) / Cast(bands + 2, kF64);
  const Term bins = mels.Call("expm1") * 700 * Cast(length + 1, kF64) / InputAs(node, 2, kF64);
  const Term corners = bins.Call("floor");
  const auto from = [&](int64_t first) {
    return Slice(corners, 0, List(node, {first}), bands + static_cast<double>(first));
  };
  const Term peak = from(1);
  const Term offset = Unsqueeze(Cast(Iota(length / 2 + 1), kF64), {1}) - peak;
  const Term rise = peak - from(0);
  const Term width = Max(Select(offset < 0, rise, from(2) - peak), peak.Number(1));
  return Cast((1 - offset.Call("abs") / width).Call("relu"),
              DTypeIn(node, "output_datatype", kF32));
}

struct Complex {
  Term real;
  Term imaginary;
};

// The last axis holds the real part, and perhaps the imaginary one.
Complex PartsOf(const Term& x) {
  Emitter& e = x.emitter();
  const Term both = x.Call("pad", {Join({List(e, {0}), 2 - ShapeOf(x, -1)}), "", e.Ints({-1})});
  return {At(both, -1, 0), At(both, -1, 1)};
}

Term Joined(const Complex& z) {
  return Join({Unsqueeze(z.real, {-1}), Unsqueeze(z.imaginary, {-1})}, -1);
}

// The first `count` sums over the last axis of x, which is taken to have `length` elements.
Complex Transform(const Complex& x, const Term& length, const Term& count, bool inverse) {
  const Term times = Iota(ShapeOf(x.real, -1));
  const Term phases = (Unsqueeze(times, {1}) * Iota(count)).Call("mod", {length});
  const Term angles = Cast(phases, kF64) * (inverse ? kTurn : -kTurn) / Cast(length, kF64);
  const std::string used = Less(Unsqueeze(times, {1}), length);
  const Term cosines = angles.Call("cos").Where(used);
  const Term sines = angles.Call("sin").Where(used);
  const auto times_matrix = [](const Term& a, const Term& b) { return a.Call("matmul", {b}); };
  return {times_matrix(x.real, cosines) - times_matrix(x.imaginary, sines),
          times_matrix(x.real, sines) + times_matrix(x.imaginary, cosines)};
}

// In half a spectrum, each frequency but the first and the middle one also stands for its mirror.
Complex WithMirrors(const Complex& x, const Term& length) {
  const Term doubled = Iota(ShapeOf(x.real, -1)) * 2;
  const Term weights = Cast((length - doubled).Call("sign") + doubled.Call("sign"), kF64);
  return {x.real * weights, x.imaginary * weights};
}

std::string Dft(NodeContext& node) {
  const bool inverse = node.flag("inverse", false);
  const bool onesided = node.flag("onesided", false);
  const Term x = InputAs(node, 0, kF64);
  const Term shape = ShapeOf(x);
  Term axis = List(node, {node.opset() < 20 ? node.integer("axis", 1) : -2});
  if (node.opset() >= 20 && node.has_input(2)) axis = SizeInput(node, 2);
  const Term size = Gather(shape, axis);
  const Term before = Slice(shape, 0, List(node, {0}), axis);
  const Term after = Slice(shape, 0, axis + 1, List(node, {-1}));
  const Term folded =
      Reshape(x, {before.Call("reduce_prod"), size, after.Call("reduce_prod"), ShapeOf(x, -1)});
  Complex z = PartsOf(Transpose(folded, {0, 2, 1, 3}));

  Term length = onesided && inverse ? (size - 1) * 2 : size;
  if (node.has_input(1)) length = SizeInput(node, 1);
  const Term count = onesided && !inverse ? length / 2 + 1 : length;
  z = Transform(onesided && inverse ? WithMirrors(z, length) : z, length, count, inverse);
  Term y = onesided && inverse ? Unsqueeze(z.real, {-1}) : Joined(z);
  if (inverse) y = y / Cast(length, kF64);
  return Cast(Reshape(Transpose(y, {0, 2, 1, 3}), {before, count, after, ShapeOf(y, -1)}),
              node.dtype(0));
}

std::string Stft(NodeContext& node) {
  const Term x = InputAs(node, 0, kF64);
  const Term step = SizeInput(node, 1);
  const Term length = node.has_input(3) ? SizeInput(node, 3) : ShapeOf(Input(node, 2));
  const Term starts = Iota((Extent(x, 1) - length + step) / step) * step;
  // Exporters often leave out the axis of the parts.
  const Term signal = Reshape(x, {ShapeOf(x, 0, 2), ShapeOf(x, 2).Call("reduce_prod")});
  Term frames = Gather(signal, Unsqueeze(starts, {1}) + Iota(length), 1);
  if (node.has_input(2)) frames = frames * Unsqueeze(InputAs(node, 2, kF64), {1});
  const Term count = node.flag("onesided", true) ? length / 2 + 1 : length;
  return Cast(Joined(Transform(PartsOf(frames), length, count, false)), node.dtype(0));
}

}  // namespace

void AddSignalRules(Rules& rules) {
  rules["BlackmanWindow"] = [](NodeContext& node) { return CosineWindow(node, 0.42, 0.5, 0.08); };
  rules["DFT"] = Dft;
  rules["HammingWindow"] = HammingWindow;
  rules["HannWindow"] = [](NodeContext& node) { return CosineWindow(node, 0.5, 0.5, 0); };
  rules["MelWeightMatrix"] = MelWeightMatrix;
  rules["STFT"] = Stft;
}

}  // namespace weir::onnx_import
