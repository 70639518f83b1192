#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>

#include <CLI/CLI.hpp>

#include <faultline/base/error.hpp>
#include <faultline/cli/command.hpp>

namespace faultline::cli {
namespace {

// CLI11 receives only the first value of a variadic positional argument, since it would split "[a,b]" in two.
bool is_variadic(const Option& option) { return option.repeats && !option.name.starts_with('-'); }

void declare_option(CLI::App& parser, const Option& option) {
  if (option.name.starts_with('-') && option.value_name.empty()) {
    parser.add_flag(option.name)->description(option.help);
    return;
  }
  auto* declared = parser.add_option(option.name)->description(option.help)->type_name(option.value_name);
  if (is_variadic(option)) declared->type_name(option.required ? "... REQUIRED" : "...");
  declared->required(option.required && !is_variadic(option));
  if (option.repeats) declared->take_all();
}

// Returns the arguments that `parser` did not consume. Throws an InputError unless one of `options` is variadic.
std::vector<std::string> get_extra_arguments(const CLI::App& parser, const std::vector<Option>& options) {
  std::vector<std::string> extra_arguments;
  for (const auto& extra : parser.remaining()) {
    if (extra == "--") continue;
    if (extra.size() > 1 && extra[0] == '-' && std::isdigit(static_cast<unsigned char>(extra[1])) == 0)
      find_by_name(options, "option", extra.substr(0, extra.find('=')));
    extra_arguments.push_back(extra);
  }
  if (!extra_arguments.empty() && std::ranges::none_of(options, is_variadic))
    throw InputError("unexpected argument '{}'; see --help", extra_arguments.front());
  return extra_arguments;
}

// Rejects the results of an unset shell variable: an empty value, or the next option taken as the value.
std::vector<std::string> validate_values(const Option& option, std::vector<std::string> values) {
  if (!option.name.starts_with('-')) return values;
  for (const std::string& value : values)
    if ((value.empty() && !option.may_be_empty) || value.starts_with("--"))
      throw InputError("{} needs a value: {}", option.name, option.value_name);
  return values;
}

ExitStatus parse_and_run(int argc, const char* const* argv, std::vector<Command> commands) {
  CLI::App app("A deterministic testbed for distributed systems");
  app.set_version_flag("--version", "faultline " FAULTLINE_VERSION);
  app.require_subcommand(0, 1);
  for (auto& command : commands) {
    command.options.push_back({"--json", "", "Print the result as one JSON value"});
    auto* parser = app.add_subcommand(command.name, command.summary)->allow_extras();
    for (const auto& option : command.options) declare_option(*parser, option);
  }
  if (argc > 1 && std::string_view(argv[1]) == "help") {
    fmt::print("{}",
               argc > 2 ? app.get_subcommand(find_by_name(commands, "command", argv[2]).name)->help() : app.help());
    return ExitStatus::passed;
  }
  const bool has_variadic_option = argc > 1 && argv[1][0] != '-' &&
                                   std::ranges::any_of(find_by_name(commands, "command", argv[1]).options, is_variadic);
  const auto* end = argv + argc;
  const auto* end_of_options = has_variadic_option ? std::find(argv, end, std::string_view("--")) : end;
  try {
    app.parse(static_cast<int>(end_of_options - argv), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::passed : ExitStatus::bad_input;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return ExitStatus::bad_input;
  }
  const auto& parser = *app.get_subcommands().front();
  const auto& command = find_by_name(commands, "command", parser.get_name());
  auto extra_arguments = get_extra_arguments(parser, command.options);
  if (end_of_options != end) extra_arguments.insert(extra_arguments.end(), end_of_options + 1, end);
  Arguments arguments{.program = argv[0]};
  for (const auto& option : command.options) {
    auto values = validate_values(option, parser.get_option(option.name)->results());
    if (is_variadic(option)) values.append_range(extra_arguments);
    if (values.empty() && option.required) throw InputError("{} is required; see --help", option.name);
    if (!values.empty()) arguments.values[option.name] = std::move(values);
  }
  return command.run(arguments);
}

}  // namespace

std::optional<std::string> Arguments::get(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  return values.at(name).back();
}

std::vector<std::string> Arguments::get_all(const std::string& name) const {
  return has(name) ? values.at(name) : std::vector<std::string>{};
}

int dispatch(int argc, const char* const* argv, const std::vector<Command>& commands) {
  try {
    const auto status = parse_and_run(argc, argv, commands);
    if (std::fflush(stdout) != 0) throw InputError("cannot write the output: {}", std::strerror(errno));
    if (std::ferror(stdout) != 0) throw InputError("cannot write the output");
    return static_cast<int>(status);
  } catch (const std::runtime_error& error) {
    // Also catches system errors, such as a full disk or an unwritable directory.
    std::fprintf(stderr, "error: %s\n", error.what());  // Unlike fmt, it cannot throw.
    return static_cast<int>(ExitStatus::bad_input);
  }
}

}  // namespace faultline::cli
