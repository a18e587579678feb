#include <unistd.h>

#include <csignal>

#include "tests/tools/command_fixture.h"

namespace weir {
namespace {

class LimitsTest : public CommandTest {
 protected:
  LimitsTest() {
    WriteModel("endless.weir", R"(
        go = constant(value = bool[] {true})
        y = while(go, go) { input s; output s, s }
        z = not(y)
        output z)");
  }
};

TEST_F(LimitsTest, ATimeoutEndsAnEndlessLoop) {
  for (const char* command : {"run", "bench", "profile", "explain"}) {
    EXPECT_TRUE(Ends(Weir({command, "endless.weir", "--timeout", "0.02"}), 1,
                     {"timed out after 0.02 s", "Raise --timeout"}));
  }
  EXPECT_TRUE(Succeeds(Weir({"run", "dense.weir", "--timeout", "3600"})));
  EXPECT_TRUE(Ends(Weir({"run", "dense.weir", "--timeout", "-1"}), 2, {"--timeout"}));
}

TEST_F(LimitsTest, CtrlCEndsAnEndlessLoop) {
  const auto interrupt_soon = [] {
    std::signal(SIGINT, SIG_DFL);
    const pid_t command = getpid();
    if (fork() != 0) return;
    usleep(200'000);
    kill(command, SIGINT);
    _exit(0);
  };
  EXPECT_EQ(Weir({"run", "endless.weir"}, interrupt_soon).status, -SIGINT);
}

TEST_F(LimitsTest, TheBudgetCoversResultsAndGeneratedInputs) {
  WriteModel("outer.weir", "input a: f32[512, 1], b: f32[1, 512]; y = mul(a, b); output y");
  for (const char* size : {"1000K", "1024000", "1000 KiB", "0.9765625mb"}) {
    EXPECT_TRUE(Ends(Weir({"run", "outer.weir", "--memory-budget", size}), 1,
                     {"1048576 more bytes", "budget is 1024000 bytes"}));
  }
  EXPECT_TRUE(Succeeds(Weir({"run", "outer.weir", "--memory-budget", "2M"})));
  WriteModel("huge.weir", "input x: f32[1000000, 1000000]; y = size(x); output y");
  EXPECT_TRUE(Ends(Weir({"run", "huge.weir", "--memory-budget", "1G"}), 1, {"memory budget"}));
  for (const char* size : {"", "0", "-1M", "M", "4X", "4Mi", "nan", "1e30"}) {
    EXPECT_TRUE(Ends(Weir({"run", "outer.weir", "--memory-budget", size}), 2, {"512M"})) << size;
  }
}

}  // namespace
}  // namespace weir
