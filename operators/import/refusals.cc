#include "operators/import/refusals.h"

#include "platform/fail.h"

namespace weir {

void Refusals::Add(const std::string& what, const std::string& example) {
  Entry& entry = entries_[what];
  if (entry.count++ == 0) entry.example = example;
}

void Refusals::FailIfAny(std::string_view format) const {
  if (empty()) return;
  std::string list;
  for (const auto& [what, entry] : entries_) {
    list += entry.count == 1
                ? fmt::format("\n  {} (once: {})", what, entry.example)
                : fmt::format("\n  {} ({} times, such as {})", what, entry.count, entry.example);
  }
  Fail(
      "it uses what is unsupported:{}\nExport the model without these, or rewrite them with the "
      "{} ops that `weir ops` lists.{}",
      list, format, format == "ONNX" ? " A plugin can add an op." : "");
}

}  // namespace weir
