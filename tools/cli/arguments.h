#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace weir::cli {

// Declares the options of one command. A name without dashes is a positional argument. CLI11 is
// slow to compile, so it stays behind this class.
class Arguments {
 public:
  // Takes the user's word. If it throws an Error, that is reported as wrong usage.
  using Store = std::function<void(const std::string&)>;

  explicit Arguments(CLI::App& command) : command_(command) {}

  void Add(const std::string& name, const std::string& placeholder, const Store& store,
           const std::string& help);
  void AddRepeatable(const std::string& name, const std::string& placeholder, const Store& store,
                     const std::string& help);
  void AddFlag(const std::string& name, bool& value, bool value_if_given, const std::string& help);

  template <typename Path>
  void AddPath(const std::string& name, Path& path, const std::string& help,
               const std::string& placeholder = "FILE") {
    Add(name, placeholder, [&path](const std::string& text) { path = NotEmpty(text); }, help);
  }

  template <typename Number>
  void AddNumber(const std::string& name, Number& number, int64_t least, int64_t most,
                 const std::string& help) {
    const auto store = [=, &number](const std::string& text) {
      number = ParseWholeNumber(text, least, most);
    };
    Add(name, "N", store, help);
  }

  // A finite number from 0 up to, but without, `limit`.
  template <typename Number>
  void AddReal(const std::string& name, Number& number, const std::string& help,
               const std::string& placeholder = "X",
               double limit = std::numeric_limits<double>::infinity()) {
    const auto store = [=, &number](const std::string& text) { number = ParseReal(text, limit); };
    Add(name, placeholder, store, help);
  }

  template <typename Value>
  void AddChoice(const std::string& name, Value& value,
                 const std::vector<std::pair<std::string, Value>>& choices,
                 const std::string& help) {
    std::vector<std::string> words;
    for (const auto& choice : choices) words.push_back(choice.first);
    AddWords(name, words, [=, &value](size_t index) { value = choices[index].second; }, help);
  }

  // These refer to options that were added before.
  void Require(const std::string& name);
  void RequireOneOrMore(const std::string& name);
  void AllowOnlyWith(const std::string& name, const std::string& other);
  // The same for any condition on the other options, which `needs` puts in words.
  void AllowOnlyIf(const std::string& name, const std::function<bool()>& condition,
                   const std::string& needs);

 private:
  static std::string NotEmpty(const std::string& path);
  static int64_t ParseWholeNumber(const std::string& text, int64_t least, int64_t most);
  static double ParseReal(const std::string& text, double limit);
  void AddWords(const std::string& name, const std::vector<std::string>& words,
                const std::function<void(size_t)>& choose, const std::string& help);

  CLI::App& command_;
  std::function<void()> check_ = [] {};
};

inline Arguments::Store AppendTo(std::vector<std::string>& list) {
  return [&list](const std::string& word) { list.push_back(word); };
}

struct Options;

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  void (*declare)(Arguments& arguments, Options& options);
  // Throws if the job fails.
  void (*run)(const Options& options);
};

// Parses the command line, and runs the command that it names or prints the help, which ends with
// `footer`. Returns false on wrong usage, once that has been reported.
bool RunCommandLine(const std::vector<Command>& commands, const std::string& footer, int argc,
                    char** argv);

}  // namespace weir::cli
