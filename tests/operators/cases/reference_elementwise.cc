#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/operators/cases/reference.h"

namespace weir::cases {
namespace {

// The operands' elements at one position, and the op's two numbers.
struct Point {
  double x;
  double y;
  double z;
  double alpha;
  double beta;
};

struct Formula {
  const char* type;
  double (*at)(Point p);
  double default_alpha = 0;
  double default_beta = 0;
};

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }
double Bounded(double x, double low, double high) { return std::min(std::max(x, low), high); }

double GeluTanh(Point p) {
  const double inner = std::sqrt(2 / std::numbers::pi) * (p.x + 0.044715 * std::pow(p.x, 3));
  return p.x / 2 * (1 + std::tanh(inner));
}

constexpr Formula kArithmetic[] = {
    {"abs", [](Point p) { return std::abs(p.x); }},
    {"neg", [](Point p) { return -p.x; }},
    {"sign", [](Point p) { return p.x == 0 ? 0 : std::copysign(1, p.x); }},
    {"floor", [](Point p) { return std::floor(p.x); }},
    {"ceil", [](Point p) { return std::ceil(p.x); }},
    {"round", [](Point p) { return p.x - std::remainder(p.x, 1); }},
    {"reciprocal", [](Point p) { return 1 / p.x; }},
    {"sqrt", [](Point p) { return std::sqrt(p.x); }},
    {"exp", [](Point p) { return std::exp(p.x); }},
    {"log", [](Point p) { return std::log(p.x); }},
    {"sin", [](Point p) { return std::sin(p.x); }},
    {"cos", [](Point p) { return std::cos(p.x); }},
    {"expm1", [](Point p) { return std::tanh(p.x / 2) * (std::exp(p.x) + 1); }},
    {"log1p", [](Point p) { return 2 * std::atanh(p.x / (2 + p.x)); }},
    {"asin", [](Point p) { return std::asin(p.x); }},
    {"acos", [](Point p) { return std::acos(p.x); }},
    {"atan", [](Point p) { return std::atan(p.x); }},
    {"asinh", [](Point p) { return std::asinh(p.x); }},
    {"acosh", [](Point p) { return std::acosh(p.x); }},
    {"atanh", [](Point p) { return std::atanh(p.x); }},
    {"erf", [](Point p) { return std::erf(p.x); }},
    {"tanh", [](Point p) { return std::tanh(p.x); }},
    {"relu", [](Point p) { return std::max(p.x, 0.0); }},
    {"leaky_relu", [](Point p) { return p.x >= 0 ? p.x : p.alpha * p.x; }, 0.01},
    {"elu", [](Point p) { return p.x >= 0 ? p.x : p.alpha * (std::exp(p.x) - 1); }, 1},
    {"clip", [](Point p) { return Bounded(p.x, p.alpha, p.beta); }, -HUGE_VAL, HUGE_VAL},
    {"sigmoid", [](Point p) { return Logistic(p.x); }},
    {"hard_sigmoid", [](Point p) { return Bounded(p.alpha * p.x + p.beta, 0, 1); }, 0.2, 0.5},
    {"hard_swish", [](Point p) { return p.x * Bounded(p.x + 3, 0, 6) / 6; }},
    {"silu", [](Point p) { return p.x * Logistic(p.x); }},
    {"softplus", [](Point p) { return std::log1p(std::exp(p.x)); }},
    {"gelu", [](Point p) { return p.x / 2 * (1 + std::erf(p.x / std::sqrt(2.0))); }},
    {"gelu_tanh", GeluTanh},
    {"add", [](Point p) { return p.x + p.y; }},
    {"sub", [](Point p) { return p.x - p.y; }},
    {"mul", [](Point p) { return p.x * p.y; }},
    {"div", [](Point p) { return p.x / p.y; }},
    {"pow", [](Point p) { return std::pow(p.x, p.y); }},
    {"max", [](Point p) { return std::max(p.x, p.y); }},
    {"min", [](Point p) { return std::min(p.x, p.y); }},
    {"gelu_grad",
     [](Point p) {
       const double density = std::exp(-p.y * p.y / 2) / std::sqrt(2 * std::acos(-1.0));
       return p.x * ((1 + std::erf(p.y / std::sqrt(2.0))) / 2 + p.y * density);
     }},
    {"where", [](Point p) { return p.x != 0 ? p.y : p.z; }},
};

constexpr Formula kComparisons[] = {
    {"equal", [](Point p) { return p.x == p.y ? 1.0 : 0; }},
    {"less", [](Point p) { return p.x < p.y ? 1.0 : 0; }},
    {"less_or_equal", [](Point p) { return p.x <= p.y ? 1.0 : 0; }},
    {"greater", [](Point p) { return p.x > p.y ? 1.0 : 0; }},
    {"greater_or_equal", [](Point p) { return p.x >= p.y ? 1.0 : 0; }},
};

Array Map(const Formula& formula, const Call& c, DType dtype) {
  const double alpha = c.Get(c.type == "clip" ? "min" : "alpha", formula.default_alpha).AsFloat();
  const double beta = c.Get(c.type == "clip" ? "max" : "beta", formula.default_beta).AsFloat();
  Ints shape;
  for (const Array& input : c.inputs) shape = BroadcastShape(shape, input.shape);
  Array y = Zeros(dtype, shape);
  Ints index(shape.size());
  const auto read = [&](size_t i) {
    return c.has(i) ? c.inputs[i].values[OffsetOf(index, c.inputs[i].shape)] : 0;
  };
  for (double& value : y.values) {
    value = formula.at({read(0), read(1), read(2), alpha, beta});
    Advance(index, shape);
  }
  return y;
}

Array Sum(const Call& c) {
  Array total = c.inputs[0];
  for (size_t i = 1; i < c.inputs.size(); ++i) total = Apply("add", {total, c.inputs[i]});
  return total;
}

// The comparison does the rounding. Only for values that the new dtype can hold.
Array Cast(const Call& c) {
  return {*ParseDType(c.attributes.at("to").AsString()), c.inputs[0].shape, c.inputs[0].values};
}

}  // namespace

void AddElementwiseReferences(References& references) {
  for (const Formula& formula : kArithmetic) {
    references[formula.type] = [&formula](const Call& c) {
      return Map(formula, c, c.inputs[c.type == "where" ? 1 : 0].dtype);
    };
  }
  for (const Formula& formula : kComparisons) {
    references[formula.type] = [&formula](const Call& c) { return Map(formula, c, DType::kBool); };
  }
  references["sum"] = Sum;
  references["cast"] = Cast;
}

}  // namespace weir::cases
