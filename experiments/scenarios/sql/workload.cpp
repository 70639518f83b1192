#include <filesystem>

#include <faultline/base/files.hpp>
#include <faultline/experiments/scenarios/sql/workload.hpp>

namespace faultline::scenarios {
namespace {

std::string format_with_placeholders(const pgbench::StatementTemplate& statement) {
  return statement.substitute([](size_t position) { return fmt::format("${}", position + 1); });
}

}  // namespace

SqlWorkload::SqlWorkload(SqlWorkloadSpec workload_spec, const sql::DatabaseOptions& options)
    : spec(std::move(workload_spec)), database(options) {
  database.read_file = [this](const std::string& path) {
    constexpr size_t max_bytes = size_t{1} << 30;
    return read_file(copied_files.emplace_back((std::filesystem::path(spec.directory) / path).lexically_normal()),
                     max_bytes);
  };
  for (const auto& file : spec.setup) database.load(file.text, file.name);
  define_variables();
  const auto describe = [this](const pgbench::StatementTemplate& statement) { return describe_statement(statement); };
  for (const auto& transaction : spec.transactions)
    scripts.push_back(
        pgbench::parse_script(transaction.script.text, transaction.script.name, variable_names, describe));
  initial_variables.resize(variable_names.size(), {.is_defined = false});
  for (const auto& invariant : spec.invariants) invariants.push_back(prepare_invariant(invariant));
  begin_snapshot = database.prepare("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  commit = database.prepare("COMMIT");
}

void SqlWorkload::define_variables() {
  initial_variables.resize(variable_names.size(), pgbench::Variable::from_integer(1));
  for (const auto& [name, text] : spec.variables) {
    const size_t index = variable_names.get_index(name);
    initial_variables.resize(variable_names.size());
    initial_variables[index] = pgbench::Variable::parse(text);
  }
}

// Plans `statement` with sample values, so that a mistake is reported before any run.
std::vector<std::string> SqlWorkload::describe_statement(const pgbench::StatementTemplate& statement) const {
  const auto format_sample = [&](size_t position) {
    const size_t index = statement.variables[position];
    return index < initial_variables.size() ? initial_variables[index].format() : "1";
  };
  // The types of variables are not known yet. Each is tried as an integer, and as whatever its context requires.
  constexpr size_t max_combination_count = 256;
  std::vector<sql::Type> types(statement.variables.size());
  std::optional<sql::SqlError> first_error;
  for (size_t mask = 0; mask < max_combination_count && std::cmp_less_equal(std::bit_width(mask), types.size());
       ++mask) {
    for (size_t position = 0; position < types.size(); ++position)
      types[position] = (mask >> std::min<size_t>(position, 7) & 1) != 0 ? sql::TypeId::int4 : sql::TypeId::unknown;
    try {
      const auto plan = statement.needs_text_substitution
                            ? database.prepare(statement.substitute(format_sample))
                            : database.prepare(format_with_placeholders(statement), types);
      std::vector<std::string> names;
      if (const auto* columns = get_result_columns(*plan))
        for (const sql::ResultColumn& column : *columns) names.push_back(column.name);
      return names;
    } catch (const sql::SqlError& error) {
      // A data exception may be due to a sample value.
      if (statement.needs_text_substitution && error.sqlstate.starts_with("22")) return {};
      if (!first_error || first_error->sqlstate == sql::sqlstate::ambiguous_function) first_error = error;
    }
  }
  throw InputError("{} (SQLSTATE {})", first_error->what(), first_error->sqlstate);
}

SqlWorkload::Invariant SqlWorkload::prepare_invariant(const SqlWorkloadSpec::Invariant& invariant) const {
  try {
    auto query = database.prepare(invariant.query);
    const auto* columns = get_result_columns(*query);
    if (columns == nullptr || columns->size() != 1 || columns->front().type.id != sql::TypeId::boolean)
      throw InputError("{}: the query of invariant '{}' must return one boolean column", invariant.location,
                       invariant.name);
    return {Label::intern(invariant.name), std::move(query), invariant.is_final_only};
  } catch (const sql::SqlError& error) {
    throw InputError("{}: {} (SQLSTATE {})", invariant.location, error.what(), error.sqlstate);
  }
}

const sql::PreparedStatement& SqlWorkload::prepare(const pgbench::StatementTemplate& statement,
                                                   std::span<const sql::Type> parameter_types) const {
  for (auto [plan, end] = plans_.equal_range(&statement); plan != end; ++plan)
    if (std::ranges::equal(plan->second.parameter_types, parameter_types)) return *plan->second.statement;
  CachedPlan plan{{parameter_types.begin(), parameter_types.end()},
                  database.prepare(format_with_placeholders(statement), parameter_types)};
  return *plans_.emplace(&statement, std::move(plan))->second.statement;
}

}  // namespace faultline::scenarios
