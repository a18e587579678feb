#include "tools/cli/arguments.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <map>

#include "platform/fail.h"
#include "platform/parse_number.h"
#include "platform/strings.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/shared_options.h"
#include "weir/load_plugin.h"

namespace weir::cli {
namespace {

void StoreWord(const std::string& name, const Arguments::Store& store, const std::string& word) {
  try {
    store(word);
  } catch (const Error& error) {
    throw CLI::ValidationError(name, error.what());
  }
}

class CommandLine {
 public:
  CommandLine(const std::vector<Command>& commands, std::string footer)
      : app_("Weir runs, trains, times and explains neural-network models.", "weir"),
        footer_(std::move(footer)) {
    app_.set_version_flag("--version", "weir " WEIR_VERSION, "Print the version and exit");
    // With a minimum, CLI11 would complain of that ahead of naming an unknown option.
    app_.require_subcommand(0, 1);
    for (const Command& command : commands) {
      commands_[command.name] = command;
      Arguments arguments(*app_.add_subcommand(command.name, command.summary));
      command.declare(arguments, options_);
      arguments.AddRepeatable("--plugin", "FILE", AppendTo(options_.plugins),
                              "Load a shared library that adds ops or backends");
    }
  }

  bool Run(int argc, char** argv) {
    if (argc < 2) {
      std::fputs(Help().c_str(), stderr);
      return false;
    }
    try {
      if (argv[1][0] != '-' && !commands_.contains(argv[1])) RefuseCommand(argv[1]);
      app_.parse(argc, argv);
      if (app_.get_subcommands().empty()) throw CLI::RequiredError("a command");
    } catch (const CLI::CallForHelp&) {
      Print(Help());
      return true;
    } catch (const CLI::CallForVersion& version) {
      Print(fmt::format("{}\n", version.what()));
      return true;
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      Tell("error", fmt::format("{}\nSee `weir {}--help`.", Printable(error.what()),
                                chosen.empty() ? "" : chosen[0]->get_name() + " "));
      return false;
    }
    for (const std::string& plugin : options_.plugins) LoadPlugin(plugin);
    LoadTuning(options_);
    commands_.at(app_.get_subcommands().at(0)->get_name()).run(options_);
    return true;
  }

 private:
  // The end is not given to CLI11 as a footer, which it would reflow.
  std::string Help() const {
    const std::string options = std::string(Trim(app_.help())) + "\n\n";
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    if (chosen.empty()) return options + footer_ + "\n";
    return fmt::format("{}Examples:\n  {}\n", options,
                       fmt::join(commands_.at(chosen[0]->get_name()).examples, "\n  "));
  }

  [[noreturn]] void RefuseCommand(const std::string& word) const {
    std::vector<std::string> names;
    for (const auto& [name, command] : commands_) names.push_back(name);
    throw CLI::ValidationError(
        fmt::format("there is no command {}.{}", Quoted(word), DidYouMean(word, names)));
  }

  CLI::App app_;
  std::string footer_;
  Options options_;
  std::map<std::string, Command> commands_;
};

}  // namespace

void Arguments::Add(const std::string& name, const std::string& placeholder, const Store& store,
                    const std::string& help) {
  const auto take = [name, store](const std::string& word) { StoreWord(name, store, word); };
  command_.add_option_function<std::string>(name, take, help)->type_name(placeholder);
}

// Takes one word each time, unsplit. CLI11's lists would swallow MODEL and split "[a,b]".
void Arguments::AddRepeatable(const std::string& name, const std::string& placeholder,
                              const Store& store, const std::string& help) {
  const CLI::callback_t take_all = [name, store](const CLI::results_t& words) {
    for (const std::string& word : words) StoreWord(name, store, word);
    return true;
  };
  command_.add_option(name, take_all, help + "; repeatable")->type_name(placeholder)->take_all();
}

void Arguments::AddFlag(const std::string& name, bool& value, bool value_if_given,
                        const std::string& help) {
  command_.add_flag_callback(name, [&value, value_if_given] { value = value_if_given; }, help);
}

void Arguments::AddWords(const std::string& name, const std::vector<std::string>& words,
                         const std::function<void(size_t)>& choose, const std::string& help) {
  const std::string list =
      fmt::format("{} or {}", fmt::join(words.begin(), words.end() - 1, ", "), words.back());
  const auto store = [=](const std::string& word) {
    const auto found = std::ranges::find(words, word);
    if (found == words.end()) Fail("{} is not {}", Quoted(word), list);
    choose(found - words.begin());
  };
  Add(name, "WORD", store, list + " " + help);
}

void Arguments::Require(const std::string& name) { command_.get_option(name)->required(); }

void Arguments::RequireOneOrMore(const std::string& name) {
  command_.get_option(name)->expected(1, -1)->allow_extra_args()->required();
}

void Arguments::AllowOnlyWith(const std::string& name, const std::string& other) {
  command_.get_option(name)->needs(other);
}

void Arguments::AllowOnlyIf(const std::string& name, const std::function<bool()>& condition,
                            const std::string& needs) {
  // An App has room for one callback, so each condition calls those before it.
  check_ = [=, earlier = check_, command = &command_] {
    earlier();
    if (command->count(name) == 0 || condition()) return;
    throw CLI::ValidationError(name + " requires " + needs);
  };
  command_.callback(check_);
}

// An empty value, as an unset shell variable leaves, would read as "not asked for".
std::string Arguments::NotEmpty(const std::string& path) {
  if (path.empty()) Fail("the path is empty");
  return path;
}

// Reads decimal only, where CLI11 would take 010 for 8.
int64_t Arguments::ParseWholeNumber(const std::string& text, int64_t least, int64_t most) {
  const std::optional<int64_t> value = ParseNumber<int64_t>(text);
  if (!value || *value < least || *value > most) {
    Fail("{} is not a whole number from {} to {}", Quoted(text), least, most);
  }
  return *value;
}

double Arguments::ParseReal(const std::string& text, double limit) {
  const std::optional<double> value = ParseNumber<double>(text);
  if (!value || !(*value >= 0 && *value < limit)) {
    Fail("{} is not a number of at least 0{}", Quoted(text),
         std::isinf(limit) ? "" : fmt::format(" and below {}", limit));
  }
  return *value;
}

bool RunCommandLine(const std::vector<Command>& commands, const std::string& footer, int argc,
                    char** argv) {
  return CommandLine(commands, footer).Run(argc, argv);
}

}  // namespace weir::cli
