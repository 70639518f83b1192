#include <filesystem>
#include <iostream>
#include <unistd.h>

#include <faultline/base/error.hpp>
#include <faultline/base/files.hpp>
#include <faultline/base/json.hpp>
#include <faultline/experiments/sql/command.hpp>
#include <faultline/models/sql/database.hpp>
#include <faultline/models/sql/parser/script_reader.hpp>
#include <faultline/models/sql/types/text.hpp>

namespace faultline::sql {
namespace {

// Control characters are escaped, so that a value can neither break the table nor drive the terminal.
std::string escape_cell(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    if (static_cast<uint8_t>(byte) >= 0x20 && byte != 0x7f)
      escaped += byte;
    else
      escaped += byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : fmt::format("\\x{:02x}", byte);
  }
  return escaped;
}

// In psql's aligned format.
void print_rows(const Result& result) {
  const std::vector<ResultColumn>& columns = *result.columns;
  std::vector<std::vector<std::string>> lines(1);
  for (const ResultColumn& column : columns) lines[0].push_back(escape_cell(column.name));
  for (const Tuple& row : result.rows) {
    std::vector<std::string>& cells = lines.emplace_back();
    for (const Value& value : row)
      cells.push_back(value.is_null() ? "" : escape_cell(format_value(value, columns[cells.size()].type)));
  }
  std::vector<size_t> widths(columns.size());
  for (const std::vector<std::string>& cells : lines)
    for (size_t column = 0; column < cells.size(); ++column)
      widths[column] = std::max<size_t>(widths[column], count_characters(cells[column]));
  for (const std::vector<std::string>& cells : lines) {
    const bool is_header = &cells == lines.data();
    std::string line;
    std::string rule;
    for (size_t column = 0; column < cells.size(); ++column) {
      const size_t padding = widths[column] - count_characters(cells[column]);
      const size_t left = is_header ? padding / 2 : is_number(columns[column].type.id) ? padding : 0;
      line += fmt::format("{}{:{}}{}{:{}}", column > 0 ? " | " : " ", "", left, cells[column], "", padding - left);
      if (is_header) rule += fmt::format("{}{:-<{}}", column > 0 ? "+" : "", "", widths[column] + 2);
    }
    fmt::print("{}\n{}{}", trim_padding(line), rule, is_header ? "\n" : "");
  }
  fmt::print("({} {})\n\n", result.rows.size(), result.rows.size() == 1 ? "row" : "rows");
}

Json convert_to_json(const Outcome& outcome) {
  if (outcome.error)
    return {{"sqlstate", outcome.error->sqlstate},
            {"message", fmt::format("{}:{}: {}", outcome.file_name, outcome.line, outcome.error->what())},
            {"file", outcome.file_name},
            {"line", outcome.line}};
  const Result& result = outcome.result;
  Json names = Json::make_array();
  if (result.columns)
    for (const ResultColumn& column : *result.columns) names.push_back(column.name);
  Json rows = Json::make_array();
  for (const Tuple& row : result.rows) {
    Json cells = Json::make_array();
    for (size_t column = 0; column < row.size(); ++column)
      cells.push_back(row[column].is_null() ? Json() : Json(format_value(row[column], (*result.columns)[column].type)));
    rows.push_back(std::move(cells));
  }
  Json object;
  object.append("command", result.format_command_tag());
  object.append("columns", std::move(names));
  object.append("rows", std::move(rows));
  return object;
}

class OutcomePrinter {
 public:
  explicit OutcomePrinter(bool is_json) : is_json_(is_json) {}

  void print(const Outcome& outcome) {
    if (is_json_) fmt::print("{}\n{}", std::exchange(has_output_, true) ? "," : "[", convert_to_json(outcome).dump());
    if (outcome.error) {
      std::fflush(stdout);
      fmt::print(stderr, "{}\n", escape_cell(outcome.format_error()));
    }
    if (is_json_ || outcome.error) return;
    const Result& result = outcome.result;
    if (result.columns) print_rows(result);
    if (!result.columns || (result.row_count && result.command != "SELECT"))
      fmt::print("{}\n", result.format_command_tag());
  }

  void finish() const {
    if (is_json_) fmt::print("{}\n]\n", has_output_ ? "" : "[");
  }

 private:
  bool is_json_;
  bool has_output_ = false;
};

std::optional<std::string> read_prompted_line(bool is_continuation) {
  std::fflush(stdout);
  fmt::print(stderr, "{}", is_continuation ? "...> " : "sql> ");
  std::string line;
  if (std::getline(std::cin, line)) return line + "\n";
  fmt::print(stderr, "\n");
  return std::nullopt;
}

cli::ExitStatus run_sql(const cli::Arguments& arguments) {
  Parameters parameters(Parameters::parse(arguments.get_all("--set")));
  Database database(DatabaseOptions::read(parameters));
  parameters.reject_undeclared();
  std::vector<std::string> paths = arguments.get_all("FILE");
  if (paths.empty()) paths.emplace_back("-");
  // All files are read first, so that a wrong name is reported before any work.
  std::vector<std::optional<std::string>> scripts;
  for (const std::string& path : paths) {
    const bool is_prompt = path == "-" && isatty(STDIN_FILENO) != 0;
    scripts.push_back(is_prompt ? std::nullopt
                                : std::optional(read_file(path == "-" ? "/dev/stdin" : path, max_file_bytes)));
  }

  OutcomePrinter printer(arguments.has("--json"));
  bool has_failed = false;
  for (size_t index = 0; index < paths.size() && !has_failed; ++index) {
    database.read_file = [directory = std::filesystem::path(paths[index]).parent_path()](const std::string& path) {
      return read_file(std::filesystem::exists(directory / path) ? (directory / path).string() : path, max_file_bytes);
    };
    const std::string name = paths[index] == "-" ? "stdin" : paths[index];
    ScriptReader reader =
        scripts[index] ? ScriptReader(std::move(*scripts[index]), name) : ScriptReader(read_prompted_line, name);
    database.run(reader, [&](const Outcome& outcome) {
      printer.print(outcome);
      has_failed = outcome.error && scripts[index];
      return !has_failed;
    });
  }
  printer.finish();
  return has_failed ? cli::ExitStatus::bad_input : cli::ExitStatus::passed;
}

}  // namespace

cli::Command make_sql_command() {
  return {"sql",
          "Run SQL scripts, or a prompt, on a simulated cluster",
          {{.name = "FILE", .help = "Scripts to run in order; - or none reads standard input", .repeats = true},
           {.name = "--set",
            .value_name = "KEY=VALUE",
            .help = "protocol, nodes, replicas, zones, tablets, isolation, conflicts or colocation",
            .repeats = true}},
          run_sql};
}

}  // namespace faultline::sql
