#pragma once

// The parts of weir._core, and the records that several of them hand to Python.

#include "python_stub/bindings/casters.h"
#include "weir/profile.h"
#include "weir/program.h"

namespace weir::python {

void BindTensor(nb::module_& module);
void BindProgram(nb::module_& module);
void BindExecutor(nb::module_& module);
void BindTraining(nb::module_& module);
void BindDeployment(nb::module_& module);

// (name, dtype, sizes), where the sizes are None or a tuple of numbers, names and None.
nb::object ToPython(const Variable& variable);
// A dict of the fields.
nb::object ToPython(const StepInfo& step);

template <typename T>
nb::list ToPython(const std::vector<T>& records) {
  nb::list list;
  for (const T& record : records) list.append(ToPython(record));
  return list;
}

}  // namespace weir::python
