#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "python_stub/bindings/casters.h"
#include "weir/executor.h"
#include "weir/training.h"

namespace weir::python {

// Reads keyword arguments into the library's structs. One that is absent or None leaves its field
// alone, so the defaults are the library's own.
class Options {
 public:
  explicit Options(nb::dict values) : values_(std::move(values)) {}

  void Read(const char* name, bool& field);
  void Read(const char* name, int& field);
  void Read(const char* name, int64_t& field);
  void Read(const char* name, uint64_t& field);
  void Read(const char* name, double& field);
  void Read(const char* name, std::string& field);
  void Read(const char* name, Names& field);
  void Read(const char* name, std::filesystem::path& field);
  void Read(const char* name, Loss& field);

  template <typename T>
  void Read(const char* name, std::optional<T>& field) {
    if (!Find(name).is_none()) Read(name, field.emplace());
  }

  ExecutorOptions ReadExecutorOptions();
  OptimizerOptions ReadOptimizerOptions();

  // Throws if there is a keyword that nothing has read.
  void RefuseOthers() const;

 private:
  nb::object Find(const char* name);
  template <typename T>
  void Cast(const char* name, T& field, const char* expected);
  // The words are in the order of the enumeration.
  template <typename Enum>
  void Choose(const char* name, Enum& field, const Names& words);

  nb::dict values_;
  Names known_;
};

}  // namespace weir::python
