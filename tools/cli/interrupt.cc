#include "tools/cli/interrupt.h"

#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <ctime>
#include <string_view>

namespace weir::cli {
namespace {

std::atomic<bool> interrupted = false;
std::atomic<int64_t> first_interrupt_ms = 0;

void OnInterrupt(int /*signal*/) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t ms = int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1'000'000;
  int64_t first_ms = 0;
  // `timeout` and job schedulers send their one request twice.
  if (!first_interrupt_ms.compare_exchange_strong(first_ms, ms) && ms - first_ms >= 1000) {
    constexpr std::string_view kMessage =
        "\nweir: error: interrupted again, before anything more was saved.\n";
    [[maybe_unused]] const ssize_t ignored = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(1);
  }
  interrupted = true;
}

}  // namespace

const std::atomic<bool>& CatchInterrupts() {
  struct sigaction action{};
  action.sa_handler = OnInterrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  return interrupted;
}

}  // namespace weir::cli
