#pragma once

#include <faultline/models/sql/database.hpp>

#include "support/test.hpp"

namespace faultline::test::sql_engine {

inline const std::vector<std::string> protocol_names{"status-tablet", "percolator", "spanner", "cockroach"};

inline sql::DatabaseOptions make_options(const Parameters::Values& settings) {
  Parameters parameters(settings);
  return sql::DatabaseOptions::read(parameters);
}

// Joins cells with "," and rows with `separator`.
inline std::string format_rows(const sql::Result& result, char separator = ';') {
  std::string text;
  for (const sql::Tuple& row : result.rows) {
    if (&row != result.rows.data()) text += separator;
    for (size_t column = 0; column < row.size(); ++column) {
      if (column > 0) text += ',';
      text += row[column].is_null() ? "NULL" : sql::format_value(row[column], (*result.columns)[column].type);
    }
  }
  return text;
}

struct Step {
  std::string statement;
  std::string expected;  // The rows, else the SQLSTATE or the command tag. If it is empty, any success will do.
};

inline void check_steps(sql::Database& database, const std::vector<Step>& steps) {
  std::string script;
  for (const Step& step : steps) script += step.statement + (step.statement.ends_with('\n') ? "" : ";\n");
  const std::vector<sql::Outcome> outcomes = database.run_script(script);
  REQUIRE(outcomes.size() == steps.size());
  for (size_t index = 0; index < steps.size(); ++index) {
    const auto& [file_name, line, result, error] = outcomes[index];
    INFO(steps[index].statement << (error ? std::string("\n") + error->what() : ""));
    const std::string actual = error                 ? error->sqlstate
                               : result.rows.empty() ? result.format_command_tag()
                                                     : format_rows(result);
    if (error || !steps[index].expected.empty()) CHECK(actual == steps[index].expected);
  }
}

inline void check_on_all_protocols(const std::vector<Step>& steps) {
  for (const std::string& protocol : protocol_names) {
    INFO(protocol);
    sql::Database database(make_options({{"protocol", protocol}}));
    check_steps(database, steps);
  }
}

}  // namespace faultline::test::sql_engine
