#include "executor/plan/binding.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "framework/ir/op_def.h"

namespace weir {

void* Workspace::AddressOf(const Location& location) const {
  switch (location.base) {
    case Location::Base::kArena:
      return arena.data() + location.index;
    case Location::Base::kInput:
      return const_cast<void*>(inputs[location.index]);
    case Location::Base::kOutput:
      return outputs[location.index];
    case Location::Base::kFixed:
      break;
  }
  return const_cast<void*>(location.fixed);
}

void* const* Binding::Prepare(Workspace& workspace) const {
  if (workspace.arena.size() < arena_bytes || workspace.arena.data() == nullptr) {
    workspace.FreeArena();  // The old and the new need not exist at once.
    MemoryCharge charge(arena_bytes);
    workspace.arena = Buffer(arena_bytes);
    workspace.arena_charge = std::move(charge);
  }
  workspace.pointers.resize(arguments.size());
  std::ranges::transform(arguments, workspace.pointers.begin(),
                         [&](const Location& location) { return workspace.AddressOf(location); });
  return workspace.pointers.data();
}

void Binding::RunCopies(const Workspace& workspace) const {
  for (const Copy& copy : copies) {
    std::memcpy(workspace.outputs[copy.output], workspace.AddressOf(copy.source), copy.bytes);
  }
}

void Binding::FailIn(size_t step, const Error& error) const {
  Op op{.type = infos[step].type, .name = infos[step].name};
  for (const std::string& source : infos[step].sources) op.sources.push_back({source});
  Fail("{}: {}", Describe(op), error.what());
}

size_t Binding::FootprintBytes() const {
  constexpr size_t kBookkeepingBytes = 1024;
  size_t bytes = computed_constant_bytes + (steps.size() + 1) * kBookkeepingBytes;
  for (const Step& step : steps) bytes += step.kernel->footprint_bytes();
  return bytes;
}

}  // namespace weir
