// The command line of `weir`. CLI11 is slow to compile, so only this file includes it.

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <limits>
#include <map>
#include <new>

#include "platform/strings.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "weir/error.h"

namespace weir::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;
constexpr int kMostRuns = 10'000'000;
constexpr int kMostThreads = 1024;
constexpr int kMostSteps = std::numeric_limits<int>::max();

constexpr char kFooter[] =
    R"(MODEL is an .onnx, .weir, .weirpb, .pdmodel or Paddle .json file, or a folder that holds one.
`weir COMMAND --help` shows a command's options and examples.

Environment:
  FLAGS_use_mkldnn=1|0        oneDNN wherever it can, or nowhere
  FLAGS_mkldnn_ops_on=TYPES   oneDNN for these op types (comma-separated)
  FLAGS_mkldnn_ops_off=TYPES  no oneDNN for these op types
  FLAGS_enable_profile=1      run, bench and train also print the profile

Exit status: 0 done, 1 the job failed, 2 wrong usage.)";

// Refuses an empty value, as an unset shell variable leaves, which would read as "not asked for".
template <typename Path>
CLI::Option* AddPath(CLI::App* command, const std::string& name, Path& path,
                     const std::string& help, const std::string& placeholder = "FILE") {
  return command
      ->add_option_function<std::string>(
          name, [&path](const std::string& text) { path = text; }, help)
      ->type_name(placeholder)
      ->check([](const std::string& text) { return text.empty() ? "the path is empty" : ""; });
}

// Takes one word each time, unsplit. CLI11's lists would swallow MODEL and split "[a,b]".
void AddRepeatable(CLI::App* command, const std::string& name, const std::string& placeholder,
                   const std::function<void(const std::string&)>& add, const std::string& help) {
  const CLI::callback_t add_all = [add](const CLI::results_t& words) {
    for (const std::string& word : words) add(word);
    return true;
  };
  command->add_option(name, add_all, help + "; repeatable")->type_name(placeholder)->take_all();
}

// Reads decimal only, where CLI11 would take 010 for 8.
template <typename Number>
CLI::Option* AddNumber(CLI::App* command, const std::string& name, Number& number, int64_t least,
                       int64_t most, const std::string& help) {
  const auto store = [=, &number](const std::string& text) {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) {
      throw CLI::ValidationError(
          name, fmt::format("{} is not a whole number from {} to {}", Quoted(text), least, most));
    }
    number = value;
  };
  return command->add_option_function<std::string>(name, store, help)->type_name("N");
}

// A finite number from 0 up to, but without, `limit`.
template <typename Number>
CLI::Option* AddReal(CLI::App* command, const std::string& name, Number& number,
                     const std::string& help,
                     double limit = std::numeric_limits<double>::infinity()) {
  const auto store = [=, &number](const std::string& text) {
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() ||
        !(value >= 0 && value < limit)) {
      throw CLI::ValidationError(
          name, fmt::format("{} is not a number of at least 0{}", Quoted(text),
                            std::isinf(limit) ? "" : fmt::format(" and below {}", limit)));
    }
    number = value;
  };
  return command->add_option_function<std::string>(name, store, help)->type_name("X");
}

template <typename Value>
void AddChoice(CLI::App* command, const std::string& name, Value& value,
               const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
  std::string words = choices[0].first;
  for (size_t i = 1; i < choices.size(); ++i) {
    words += (i + 1 < choices.size() ? ", " : " or ") + choices[i].first;
  }
  const auto store = [=, &value](const std::string& word) {
    const auto found = std::ranges::find(choices, word, [](const auto& one) { return one.first; });
    if (found == choices.end()) throw CLI::ValidationError(name, Quoted(word) + " is not " + words);
    value = found->second;
  };
  command->add_option_function<std::string>(name, store, words + " " + help)->type_name("WORD");
}

auto AppendTo(std::vector<std::string>& list) {
  return [&list](const std::string& word) { list.push_back(word); };
}

Override ParseOverride(const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == text.size()) {
    throw CLI::ValidationError("--override",
                               Quoted(text) + " is not PATTERN=cpu or PATTERN=onednn");
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// "1000000", "512M", "1.5GiB". Each unit is 1024 times the one before.
size_t ParseBytes(const std::string& option, const std::string& text) {
  constexpr std::string_view kUnits = "kmgt";
  double bytes = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, bytes);
  std::string unit = ToLower(Trim({end, last}));
  if (const size_t power = unit.empty() ? kUnits.npos : kUnits.find(unit[0]);
      power != kUnits.npos) {
    bytes *= std::pow(1024, power + 1);
    unit.erase(0, unit.substr(1) == "ib" ? 2 : 1);
  }
  if (error != std::errc() || !(unit.empty() || unit == "b") || !(bytes >= 1 && bytes < 0x1p63)) {
    throw CLI::ValidationError(option, Quoted(text) + " is not a size such as 512M or 4G");
  }
  return static_cast<size_t>(bytes);
}

std::string CheckPlace(const std::string& text) {
  try {
    ParsePlace(text);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

class CommandLine {
 public:
  CommandLine() : app_("Weir runs, trains, times and explains neural-network models.", "weir") {
    app_.set_version_flag("--version", "weir " WEIR_VERSION, "Print the version and exit");
    // With a minimum, CLI11 would complain of that ahead of naming an unknown option.
    app_.require_subcommand(0, 1);
    AddModelCommands();
    AddTrainCommand();
    AddCheckCommand();
    AddOtherCommands();
  }

  int Run(int argc, char** argv) {
    if (argc < 2) {
      std::fputs(Help().c_str(), stderr);
      return kWrongUsage;
    }
    try {
      if (argv[1][0] != '-' && !commands_.contains(argv[1])) RefuseCommand(argv[1]);
      app_.parse(argc, argv);
      if (app_.get_subcommands().empty()) throw CLI::RequiredError("a command");
    } catch (const CLI::CallForHelp&) {
      Print(Help());
      return 0;
    } catch (const CLI::CallForVersion& version) {
      Print(fmt::format("{}\n", version.what()));
      return 0;
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      Tell("error", fmt::format("{}\nSee `weir {}--help`.", Printable(error.what()),
                                chosen.empty() ? "" : chosen[0]->get_name() + " "));
      return kWrongUsage;
    }
    commands_.at(app_.get_subcommands().at(0)->get_name()).action(options_);
    return 0;
  }

 private:
  using Action = void (*)(const Options&);
  struct Command {
    Action action;
    std::vector<std::string> examples;
  };

  // The end is not given to CLI11 as a footer, which it would reflow.
  std::string Help() const {
    const std::string options = std::string(Trim(app_.help())) + "\n\n";
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    if (chosen.empty()) return options + kFooter + "\n";
    return fmt::format("{}Examples:\n  {}\n", options,
                       fmt::join(commands_.at(chosen[0]->get_name()).examples, "\n  "));
  }

  [[noreturn]] void RefuseCommand(const std::string& word) const {
    std::vector<std::string> names;
    for (const auto& [name, command] : commands_) names.push_back(name);
    throw CLI::ValidationError(
        fmt::format("there is no command {}.{}", Quoted(word), DidYouMean(word, names)));
  }

  CLI::App* AddCommand(const std::string& name, Action action, const std::string& summary,
                       const std::vector<std::string>& examples) {
    commands_[name] = {action, examples};
    return app_.add_subcommand(name, summary);
  }

  void AddModel(CLI::App* command, const std::string& name = "MODEL") {
    AddPath(command, name, options_.model, "An ONNX, Paddle or Weir model, or its folder", "")
        ->required();
  }

  void AddJson(CLI::App* command) {
    AddPath(command, "--json", options_.json, "Also write the report as JSON; - prints only that");
  }

  void AddThreads(CLI::App* command) {
    AddNumber(command, "--threads", options_.executor.threads, 0, kMostThreads,
              "Threads for one run (default: all cores)");
  }

  void AddTimeout(CLI::App* command, const std::string& help) {
    AddReal(command, "--timeout", options_.timeout, help)->type_name("SECONDS");
  }

  void AddJobOptions(CLI::App* command) {
    AddModel(command);
    AddRepeatable(command, "--input", "NAME=FILE", AppendTo(options_.inputs),
                  "A .npy, .npz or ONNX .pb file, or a number. Other inputs are generated");
    AddRepeatable(command, "--shape", "NAME=SHAPE", AppendTo(options_.shapes),
                  "The size of a generated input, such as 1x3x224x224");
    AddNumber(command, "--seed", options_.seed, 0, std::numeric_limits<int64_t>::max(),
              "The seed of generated inputs (default: 0)");
    AddRepeatable(command, "--fetch", "NAME", AppendTo(options_.fetches),
                  "Any variable, in place of the model's outputs");
    AddTimeout(command, "Fail if the model is still running after this long");
    AddExecutorOptions(command);
  }

  void AddExecutorOptions(CLI::App* command) {
    command->add_option("--place", options_.place, "Where to compute (default: cpu)")
        ->type_name("PLACE")
        ->check(CheckPlace);
    AddThreads(command);
    command
        ->add_option_function<std::string>(
            "--memory-budget",
            [this](const std::string& text) {
              options_.executor.memory_budget_bytes = ParseBytes("--memory-budget", text);
            },
            "Fail rather than hold more tensors than this, such as 512M or 4G")
        ->type_name("SIZE");
    AddRepeatable(
        command, "--override", "PATTERN=LIB",
        [this](const std::string& word) {
          options_.executor.overrides.push_back(ParseOverride(word));
        },
        "Pin ops to cpu or onednn, by name (with *) or by type:TYPE");
    AddNumber(command, "--opt-level", options_.executor.opt_level, 0, 1,
              "0 turns off folding and fusion (default: 1)");
    command->add_option("--precision", options_.precision, "The arithmetic; only f32 is available")
        ->type_name("TYPE")
        ->check(CLI::IsMember({"f32", "tf32", "f16", "bf16"}).description(""));
    AddJson(command);
  }

  void AddRunCounts(CLI::App* command, const std::string& warmup_help) {
    AddNumber(command, "--runs", options_.runs, 1, kMostRuns,
              "Timed runs (default: as fit in about two seconds)");
    AddNumber(command, "--warmup", options_.warmup, 0, kMostRuns, warmup_help);
  }

  void AddSort(CLI::App* command) {
    using enum ProfileOrder;
    AddChoice(command, "--sort", options_.order,
              {{"order", kExecution}, {"avg", kAvg}, {"min", kMin}, {"max", kMax}, {"name", kName}},
              "(default: order)");
  }

  void AddTrace(CLI::App* command) {
    AddPath(command, "--trace", options_.trace,
            "Write a timeline for Perfetto or chrome://tracing");
  }

  void AddModelCommands() {
    CLI::App* info = AddCommand("info", InfoCommand, "Show a model's inputs, outputs and ops",
                                {"weir info model.onnx"});
    AddModel(info);
    AddJson(info);

    CLI::App* run = AddCommand("run", RunCommand, "Run a model once and summarise its outputs",
                               {"weir run resnet.onnx --input x=image.npy --output-dir out",
                                "weir run bert.onnx --input tokens.npz --fetch pooled"});
    AddJobOptions(run);
    AddPath(run, "--output-dir", options_.output_dir, "Write output_0.npy, output_1.npy, ... here",
            "DIR");

    CLI::App* bench = AddCommand("bench", BenchCommand, "Measure load time, latency and memory",
                                 {"weir bench bert.onnx --shape input_ids=1x128 --threads 1",
                                  "FLAGS_use_mkldnn=1 weir bench resnet.onnx --json bench.json"});
    AddJobOptions(bench);
    AddRunCounts(bench, "Untimed runs after the first (default: 1 to 10)");

    CLI::App* profile = AddCommand("profile", ProfileCommand, "Time every op",
                                   {"weir profile resnet.onnx --sort avg",
                                    "weir profile resnet.onnx --opt-level 0 --trace trace.json"});
    AddJobOptions(profile);
    AddRunCounts(profile, "First runs to leave out (default: 1)");
    AddSort(profile);
    AddTrace(profile);

    CLI::App* explain = AddCommand("explain", ExplainCommand, "Show each step's kernel, and why",
                                   {"weir explain resnet.onnx --override type:Conv=onednn",
                                    "weir explain resnet.onnx --dot plan.dot"});
    AddJobOptions(explain);
    AddPath(explain, "--dot", options_.dot, "Write the plan as a Graphviz graph");

    CLI::App* convert = AddCommand("convert", ConvertCommand, "Save a model in Weir's formats",
                                   {"weir convert model.onnx model.weir"});
    AddModel(convert, "IN");
    AddPath(convert, "OUT", options_.converted,
            "A .weir (text) or .weirpb (protobuf) file; the weights go beside it", "")
        ->required();
  }

  void AddTrainCommand() {
    CLI::App* train = AddCommand(
        "train", TrainCommand, "Train a model, and write it with its new weights",
        {"weir train net.onnx --input x=images.npy --labels y.npy --epochs 3 --output tuned.onnx",
         "weir train net.onnx --input x.npy --labels y.npy --num-classes 3 --freeze '/layer1/*'",
         "weir train net.onnx --input x.npy --labels y.npy --checkpoint run --resume",
         "mpirun -n 2 weir train net.onnx --input x.npy --labels y.npy --output tuned.onnx"});
    TrainerOptions& trainer = options_.trainer;
    AddModel(train);
    AddRepeatable(train, "--input", "NAME=FILE", AppendTo(options_.inputs),
                  "A .npy or .npz file with the example on axis 0, or a number");
    AddPath(train, "--labels", options_.labels, "Class numbers or targets, by example")->required();
    AddPath(train, "--output", options_.output, "Write the result as .onnx, .weir or .weirpb");
    AddChoice(train, "--loss", trainer.loss,
              {{"cross_entropy", Loss::kCrossEntropy},
               {"bce", Loss::kBinaryCrossEntropy},
               {"mse", Loss::kMeanSquaredError}},
              "(default: cross_entropy)");
    AddPath(train, "--fetch", trainer.prediction, "The output to train on (default: the first)",
            "NAME");
    AddNumber(train, "--batch-size", trainer.batch_size, 1, kMostSteps,
              "Examples in a step, on each rank (default: 32)");
    AddNumber(train, "--epochs", trainer.epochs, 0, kMostSteps,
              "Passes over the data (default: 1, or as --steps needs)");
    AddNumber(train, "--steps", trainer.steps, 0, kMostSteps, "Stop after this many steps");
    AddNumber(train, "--seed", options_.seed, 0, std::numeric_limits<int64_t>::max(),
              "Of shuffling, dropout and a new last layer (default: 0)");
    train->add_flag_callback(
        "--no-shuffle", [&trainer] { trainer.shuffle = false; },
        "Take the examples in the files' order");
    AddReal(train, "--validation", trainer.validation,
            "The share of examples to hold out and evaluate (default: 0)", 1);
    AddOptimizerOptions(train);
    AddParameterOptions(train);
    CLI::Option* checkpoint = AddPath(train, "--checkpoint", trainer.checkpoint,
                                      "Keep a checkpoint here, also on Ctrl-C", "DIR");
    train->add_flag("--resume", trainer.resume, "Continue from the checkpoint, if there is one")
        ->needs(checkpoint);
    AddNumber(train, "--checkpoint-every", trainer.checkpoint_every, 1, kMostSteps,
              "Steps between checkpoints (default: each epoch and minute)")
        ->needs(checkpoint);
    AddPath(train, "--log", options_.log, "Write each step's loss and time as a line of JSON");
    AddExecutorOptions(train);
    AddTrace(train);
    AddSort(train);
  }

  void AddOptimizerOptions(CLI::App* train) {
    OptimizerOptions& optimizer = options_.trainer.optimizer;
    AddChoice(train, "--optimizer", optimizer.optimizer,
              {{"sgd", Optimizer::kSgd},
               {"momentum", Optimizer::kMomentum},
               {"adam", Optimizer::kAdam},
               {"adamw", Optimizer::kAdamW}},
              "(default: adam)");
    AddReal(train, "--lr", optimizer.learning_rate, "The learning rate (default: 0.001)");
    AddReal(train, "--momentum", optimizer.momentum, "For --optimizer momentum (default: 0.9)", 1);
    train->callback([train, &optimizer] {
      if (train->count("--momentum") == 0 || optimizer.optimizer == Optimizer::kMomentum) return;
      throw CLI::ValidationError("--momentum requires --optimizer momentum");
    });
    AddReal(train, "--weight-decay", optimizer.weight_decay, "(default: 0.01 for adamw, else 0)");
    AddChoice(train, "--schedule", optimizer.decay,
              {{"constant", Decay::kNone}, {"linear", Decay::kLinear}, {"cosine", Decay::kCosine}},
              "learning rate (default: constant)");
    AddNumber(train, "--warmup-steps", optimizer.warmup_steps, 0, kMostSteps,
              "Steps over which the learning rate first rises (default: 0)");
    AddReal(train, "--clip-norm", optimizer.clip_norm,
            "Scale the gradients down to this joint norm");
  }

  void AddParameterOptions(CLI::App* train) {
    TrainerOptions& trainer = options_.trainer;
    AddRepeatable(train, "--train", "PATTERN", AppendTo(trainer.train),
                  "Train only these parameters, by name (with *) or by the op that reads them");
    AddRepeatable(train, "--freeze", "PATTERN", AppendTo(trainer.freeze),
                  "Leave these as they are");
    AddNumber(train, "--num-classes", trainer.num_classes, 1, kMostRuns,
              "Replace the last linear layer by a new one with N outputs");
    train->add_flag("--keep-ties", trainer.keep_ties,
                    "Keep weights that the exporter merged as one");
    AddChoice(train, "--batch-norm", trainer.batch_statistics, {{"batch", true}, {"frozen", false}},
              "statistics (default: batch, where the layer is trained)");
    train->add_flag_callback(
        "--no-dropout", [&trainer] { trainer.dropout = false; }, "Leave the model's dropout off");
  }

  void AddCheckCommand() {
    CLI::App* check = AddCommand("check", CheckCommand, "Compare models' outputs with stored ones",
                                 {"weir check resnet50", "weir check cases --json results.json"});
    AddRepeatable(check, "DIR", "", AppendTo(options_.folders),
                  "A folder with model.onnx and test_data_set_N, or a folder of such");
    check->get_option("DIR")->expected(1, -1)->allow_extra_args()->required();
    AddReal(check, "--rtol", options_.rtol, "Relative tolerance (default: data.json's, or 1e-3)");
    AddReal(check, "--atol", options_.atol, "Absolute tolerance (default: data.json's, or 1e-7)");
    AddTimeout(check, "Fail each case that is still running after this long");
    AddExecutorOptions(check);
  }

  void AddOtherCommands() {
    AddJson(AddCommand("ops", OpsCommand, "List the op types by library, ONNX's and Paddle's",
                       {"weir ops"}));
    AddJson(AddCommand("devices", DevicesCommand, "Show places, instruction sets and libraries",
                       {"weir devices"}));
    CLI::App* demo = AddCommand("demo", DemoCommand,
                                "Train a built-in network, and show its profile", {"weir demo"});
    AddThreads(demo);
    AddNumber(demo, "--epochs", options_.trainer.epochs, 1, kMostSteps,
              "Passes over the data (default: 8)");
  }

  CLI::App app_;
  Options options_;
  std::map<std::string, Command> commands_;
};

int Main(int argc, char** argv) {
  // A closed pipe or a limit on file sizes then fails the write, and not the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return CommandLine().Run(argc, argv);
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
