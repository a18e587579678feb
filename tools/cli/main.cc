#include <csignal>
#include <cstdio>
#include <new>

#include "tools/cli/commands.h"
#include "tools/cli/output.h"

namespace weir::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

constexpr char kFooter[] =
    R"(MODEL is an .onnx, .weir, .weirpb, .pdmodel or Paddle .json file, or a folder that holds one.
`weir COMMAND --help` shows a command's options and examples.

Environment:
  FLAGS_use_mkldnn=1|0        oneDNN wherever it can, or nowhere
  FLAGS_mkldnn_ops_on=TYPES   oneDNN for these op types (comma-separated)
  FLAGS_mkldnn_ops_off=TYPES  no oneDNN for these op types
  FLAGS_enable_profile=1      run, bench and train also print the profile
  FLAGS_check_nan_inf=1       fail at the first op that makes a NaN or an infinity
  WEIR_PLUGINS=FILES          load these plugins (colon-separated), as --plugin does

Exit status: 0 done, 1 the job failed, 2 wrong usage.)";

// In the order of the help.
std::vector<Command> AllCommands() {
  return {InfoCommand(),    RunCommand(),     BenchCommand(), ProfileCommand(), DiffCommand(),
          CompareCommand(), ExplainCommand(), TuneCommand(),  ConvertCommand(), TrainCommand(),
          CompileCommand(), CheckCommand(),   OpsCommand(),   DevicesCommand(), DemoCommand()};
}

int Main(int argc, char** argv) {
  // A closed pipe or a limit on file sizes then fails the write, and not the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return RunCommandLine(AllCommands(), kFooter, argc, argv) ? 0 : kWrongUsage;
  } catch (const Reported&) {
    return kFailed;
  } catch (const std::bad_alloc&) {
    std::fputs("weir: error: out of memory. Use smaller inputs, or free some memory.\n", stderr);
  } catch (const std::exception& error) {
    Tell("error", error.what());
  }
  return kFailed;
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) { return weir::cli::Main(argc, argv); }
