#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace faultline::cli {

enum class ExitStatus { passed = 0, violated = 1, bad_input = 2, no_verdict = 3 };

// "--seed" is an option and "SCENARIO" a positional argument. An option without a value name is a flag.
struct Option {
  std::string name;
  std::string value_name;
  std::string help;
  bool repeats = false;
  bool required = false;
  bool may_be_empty = false;
};

// The parsed command line, keyed by option name. Every command takes --json.
struct Arguments {
  std::string program;
  std::map<std::string, std::vector<std::string>> values;

  bool has(const std::string& name) const { return values.contains(name); }
  std::optional<std::string> get(const std::string& name) const;
  std::vector<std::string> get_all(const std::string& name) const;
};

// Declared as data, so that only command.cpp compiles CLI11.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::function<ExitStatus(const Arguments&)> run;
};

// Parses the command line and runs one command. An InputError becomes a message and exit status 2.
int dispatch(int argc, const char* const* argv, const std::vector<Command>& commands);

}  // namespace faultline::cli
