#include "operators/import/einsum.h"

#include <algorithm>
#include <cctype>

#include "operators/import/formula.h"
#include "platform/fail.h"

namespace weir {
namespace {

constexpr std::string_view kEllipsis = "...";

// A tensor, and one character for each of its axes.
struct Labelled {
  std::string value;
  std::string labels;
};

bool Has(std::string_view labels, char label) { return labels.find(label) != std::string::npos; }

// The axes that an ellipsis covers get the labels `count` down to 1, which no letter has.
std::string Expanded(std::string labels, int64_t count) {
  const size_t at = labels.find(kEllipsis);
  if (at == std::string::npos) return labels;
  std::string covered;
  for (; count > 0; --count) covered += static_cast<char>(count);
  return labels.replace(at, kEllipsis.size(), covered);
}

void CheckLabels(const std::string& labels) {
  if (labels.size() > Shape::kMaxRank) Fail("with more than {} axes", Shape::kMaxRank);
  for (const char label : labels) {
    const auto code = static_cast<unsigned char>(label);
    if (std::isalpha(code) == 0 && code > Shape::kMaxRank) Fail("with a malformed equation");
  }
}

// Where two axes have one label, keeps the diagonal, as the sum of a matrix that is 0 elsewhere.
Labelled WithoutRepeats(const Term& like, Labelled term) {
  for (int64_t axis = std::ssize(term.labels) - 1; axis > 0; --axis) {
    const auto first = static_cast<int64_t>(term.labels.find(term.labels[axis]));
    if (first == axis) continue;
    const Term x = like.Named(term.value);
    const Term size = Require(Extent(x, axis), Equal(Extent(x, axis), Extent(x, first)),
                              "two axes of one label differ in size. Check the feeds' shapes.");
    term.value =
        SumOver(x.Where(Equal(Along(Iota(size), x, first), Along(Iota(size), x, axis))), {axis});
    term.labels.erase(axis, 1);
  }
  return term;
}

// Puts the axes in the order of `labels`, with one of size 1 for each label that the term lacks.
std::string Arranged(Emitter& emitter, const Labelled& term, const std::string& labels) {
  std::vector<int64_t> permutation;
  std::vector<int64_t> added;
  for (int64_t axis = 0; axis < std::ssize(labels); ++axis) {
    if (Has(term.labels, labels[axis])) {
      permutation.push_back(static_cast<int64_t>(term.labels.find(labels[axis])));
    } else {
      added.push_back(axis);
    }
  }
  std::string value = term.value;
  if (!std::ranges::is_sorted(permutation))
    value = emitter.Call("transpose", {value}, {{"perm", permutation}});
  return added.empty() ? value : emitter.Call("unsqueeze", {value, emitter.Ints(added)});
}

Labelled SummedExcept(Emitter& emitter, const Labelled& term, const std::string& kept) {
  Labelled sum{term.value};
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < std::ssize(term.labels); ++axis) {
    if (Has(kept, term.labels[axis])) {
      sum.labels += term.labels[axis];
    } else {
      axes.push_back(axis);
    }
  }
  if (!axes.empty())
    sum.value = emitter.Call("reduce_sum", {term.value, emitter.Ints(axes)}, {{"keepdims", false}});
  return sum;
}

// One shared axis that is not kept becomes the inner one of a matrix product, whose rows and
// columns are an axis of each term's own. All other axes broadcast as its batch.
Labelled Multiplied(Emitter& emitter, const Labelled& a, const Labelled& b,
                    const std::string& kept) {
  // A role that no axis fills gets one of size 1, under a label that the sum then removes.
  char rows = '<';
  char columns = '>';
  char inner = '\0';
  std::string all = a.labels;
  for (const char label : a.labels) {
    if (!Has(b.labels, label)) rows = label;
    if (Has(b.labels, label) && !Has(kept, label)) inner = label;
  }
  for (const char label : b.labels) {
    if (!Has(a.labels, label)) all += columns = label;
  }
  if (inner == '\0')
    return {emitter.Call("mul", {Arranged(emitter, a, all), Arranged(emitter, b, all)}), all};
  std::erase_if(all,
                [&](char label) { return label == rows || label == columns || label == inner; });
  return {emitter.Call("matmul", {Arranged(emitter, a, all + rows + inner),
                                  Arranged(emitter, b, all + inner + columns)}),
          all + rows + columns};
}

// Without an arrow, the output has the ellipsis and then the letters that occur once, sorted.
std::string ImplicitOutput(const std::string& inputs) {
  std::string output;
  for (const char label : inputs) {
    if (label != ',' && label != '.' && std::ranges::count(inputs, label) == 1) output += label;
  }
  std::ranges::sort(output);
  return std::string(kEllipsis) + output;
}

// The sizes of the axes that come before an ellipsis, that it covers, and that follow it.
struct Sizes {
  Term before;
  Term covered;
  Term after;
};

Sizes AroundEllipsis(const Term& x, std::string_view labels) {
  const auto start = static_cast<int64_t>(labels.find(kEllipsis));
  const int64_t following = std::ssize(labels) - start - std::ssize(kEllipsis);
  const int64_t end = following > 0 ? -following : INT64_MAX;
  return {ShapeOf(x, 0, start), ShapeOf(x, start, end), ShapeOf(x, end)};
}

// Where a rank is not evident, the axes under all the ellipses are broadcast and merged into one.
// Returns the sizes that this axis stands for.
std::optional<Term> MergeEllipses(const std::vector<std::string>& labels,
                                  std::vector<EinsumOperand>& operands) {
  std::vector<size_t> affected;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (labels[i].find(kEllipsis) != std::string::npos) affected.push_back(i);
  }
  if (std::ranges::all_of(affected, [&](size_t i) { return operands[i].rank.has_value(); })) {
    return std::nullopt;
  }
  Term like = List(operands[0].value.emitter(), {}).Number(0);
  for (const size_t i : affected) {
    like = like.Call("expand", {AroundEllipsis(operands[i].value, labels[i]).covered});
  }
  Term common = ShapeOf(like);
  for (const size_t i : affected) {
    Term& x = operands[i].value;
    const auto [before, covered, after] = AroundEllipsis(x, labels[i]);
    const int64_t letters = std::ssize(labels[i]) - std::ssize(kEllipsis);
    const Term merged =
        Require(common.Call("reduce_prod"), Count(ShapeOf(x)) > static_cast<double>(letters - 1),
                "an input has fewer axes than labels. Check the feeds' shapes.");
    const Term ones = Filled(Count(common) - Count(covered), DType::kI64, 1);
    x = Reshape(x, {before, ones, covered, after}).Call("expand", {Join({before, common, after})});
    x = Reshape(x, {before, merged, after});
    operands[i].rank = letters + 1;
  }
  return common;
}

}  // namespace

std::string Einsum(std::string equation, const std::vector<EinsumOperand>& given) {
  std::vector<EinsumOperand> operands = given;
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string inputs = equation.substr(0, arrow);
  if (std::cmp_not_equal(std::ranges::count(inputs, ',') + 1, operands.size())) {
    Fail("whose equation does not have one term for each input");
  }
  std::vector<std::string> listed;
  for (size_t start = 0; listed.size() < operands.size(); start += listed.back().size() + 1) {
    listed.push_back(inputs.substr(start, inputs.find(',', start) - start));
  }
  const std::optional<Term> merged = MergeEllipses(listed, operands);
  std::vector<Labelled> terms;
  int64_t widest_ellipsis = 0;
  for (const std::string& labels : listed) {
    const auto& [value, rank] = operands[terms.size()];
    const bool has_ellipsis = labels.find(kEllipsis) != std::string::npos;
    const int64_t covered =
        has_ellipsis ? rank.value_or(0) - std::ssize(labels) + std::ssize(kEllipsis) : 0;
    widest_ellipsis = std::max(widest_ellipsis, covered);
    const Labelled term = {value.name(), Expanded(labels, covered)};
    CheckLabels(term.labels);
    if (rank && *rank != std::ssize(term.labels))
      Fail("whose equation does not fit an input's rank");
    terms.push_back(WithoutRepeats(value, term));
  }
  const std::string wanted =
      arrow == std::string::npos ? ImplicitOutput(inputs) : equation.substr(arrow + 2);
  const std::string output = Expanded(wanted, widest_ellipsis);
  CheckLabels(output);

  Emitter& emitter = operands[0].value.emitter();
  Labelled result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string kept = output;
    for (size_t later = i + 1; later < terms.size(); ++later) kept += terms[later].labels;
    const Labelled left = SummedExcept(emitter, result, kept + terms[i].labels);
    result = Multiplied(emitter, left, SummedExcept(emitter, terms[i], kept + left.labels), kept);
  }
  result = SummedExcept(emitter, result, output);
  if (result.labels.size() != output.size())
    Fail("whose output has a label twice, or one that no input has");
  const Term y = operands[0].value.Named(Arranged(emitter, result, output));
  if (!merged || wanted.find(kEllipsis) == std::string::npos) return y;
  const Sizes sizes = AroundEllipsis(y, wanted);
  return Reshape(y, {sizes.before, *merged, sizes.after});
}

}  // namespace weir
