// The functions that libFuzzer calls: weir_fuzzer --target=NAME [LIBFUZZER'S ARGUMENTS].

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/mutation.h"
#include "weir/error.h"

namespace {

const weir::fuzz::Target* target = nullptr;

std::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

size_t MutateInto(uint8_t* result, size_t room, std::string_view input, std::string_view donor,
                  unsigned seed) {
  weir::fuzz::Dice dice(seed, target->families);
  return Mutate(input, donor, dice).copy(reinterpret_cast<char*>(result), room);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

// protobuf's headers annotate containers that its prebuilt library does not.
const char* __asan_default_options() { return "detect_container_overflow=0"; }
const char* __ubsan_default_options() { return "print_stacktrace=1"; }

// libFuzzer itself passes over arguments that start with two dashes.
int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const weir::fuzz::Strings arguments(*argv, *argv + *argc);
  for (const weir::fuzz::Target& known : weir::fuzz::AllTargets()) {
    if (std::ranges::count(arguments, "--target=" + known.name) > 0) target = &known;
  }
  if (target != nullptr) return 0;
  std::fputs("weir_fuzzer: name a target, as in --target=onnx.\n", stderr);
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    target->run(AsText(data, size));
  } catch (const weir::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (seed % 6 == 0) return LLVMFuzzerMutate(data, size, room);
  return MutateInto(data, room, AsText(data, size), AsText(data, size), seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor,
                                 size_t donor_size, uint8_t* result, size_t room, unsigned seed) {
  return MutateInto(result, room, AsText(data, size), AsText(donor, donor_size), seed);
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
