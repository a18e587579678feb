#include "platform/text_table.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "platform/strings.h"
#include "platform/unicode.h"

namespace weir {
namespace {

constexpr size_t kGap = 2;
// A longer cell shifts only its own row, so that one huge name does not widen every line.
constexpr size_t kWidestColumn = 80;

}  // namespace

TextTable::TextTable(const std::vector<Column>& columns) : widths_(columns.size()) {
  std::vector<std::string> titles;
  for (const Column& column : columns) {
    titles.push_back(column.title);
    aligns_.push_back(column.align);
  }
  AddRow(std::move(titles));
  AddRule();
}

void TextTable::AddRow(std::vector<std::string> cells) {
  cells.resize(widths_.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i] = Printable(cells[i]);
    const size_t width = CountCharacters(cells[i]);
    if (width <= kWidestColumn) widths_[i] = std::max(widths_[i], width);
  }
  lines_.push_back({Line::Kind::kRow, std::move(cells)});
}

void TextTable::AddNote(std::string_view text) {
  lines_.push_back({Line::Kind::kNote, {Printable(text)}});
}

void TextTable::AddRule() { lines_.push_back({Line::Kind::kRule}); }

std::string TextTable::RowText(const std::vector<std::string>& cells) const {
  std::string text;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string padding(widths_[i] - std::min(widths_[i], CountCharacters(cells[i])), ' ');
    text += aligns_[i] == Align::kLeft ? cells[i] + padding : padding + cells[i];
    text.append(kGap, ' ');
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

std::string TextTable::Text() const {
  const size_t width = std::accumulate(widths_.begin(), widths_.end(), kGap * (widths_.size() - 1));
  std::string text;
  for (const auto& [kind, cells] : lines_) {
    if (kind == Line::Kind::kRule) {
      text.append(width, '-');
    } else {
      text += kind == Line::Kind::kRow ? RowText(cells) : cells[0];
    }
    text += '\n';
  }
  return text;
}

}  // namespace weir
