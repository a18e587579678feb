#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir {

// Lines up columns for a terminal. Every cell and note is made printable, and none is cut short.
class TextTable {
 public:
  enum class Align { kLeft, kRight };
  struct Column {
    std::string title;
    Align align = Align::kLeft;
  };

  explicit TextTable(const std::vector<Column>& columns);

  // Missing cells at the end are empty.
  void AddRow(std::vector<std::string> cells);
  // A line that ignores the columns.
  void AddNote(std::string_view text);
  void AddRule();

  std::string Text() const;

 private:
  struct Line {
    enum class Kind { kRow, kNote, kRule };
    Kind kind;
    std::vector<std::string> cells;
  };

  std::string RowText(const std::vector<std::string>& cells) const;

  std::vector<Align> aligns_;
  std::vector<size_t> widths_;
  std::vector<Line> lines_;
};

}  // namespace weir
