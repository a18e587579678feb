// The packages are built with GCC 14, and run on the system's libstdc++, which may be GCC 12's.
// A second copy in the process would split its exceptions and locales. This is all that they lack.

#include <cxxabi.h>

#include <exception>
#include <ios>
#include <string>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 14

// NOLINTBEGIN(misc-use-internal-linkage): compiled code calls these by their labels.
[[gnu::visibility("hidden")]] void CallTerminate(void* exception) noexcept
    asm("__cxa_call_terminate");
// <iostream> names this to require a library that sets up the standard streams itself.
[[gnu::visibility("hidden")]] void RequireStreams() asm("_ZSt21ios_base_library_initv");
// NOLINTEND(misc-use-internal-linkage)

void CallTerminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

void RequireStreams() {}

template void std::string::_M_replace_cold(char*, size_t, const char*, size_t, size_t);

namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it does what that library would.
[[gnu::init_priority(101)]] const std::ios_base::Init kStandardStreams;

}  // namespace

#endif
