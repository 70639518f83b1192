#include <fmt/ranges.h>

#include <faultline/models/sql/catalog/settings.hpp>
#include <faultline/models/sql/parser/tree.hpp>

namespace faultline::sql {
namespace {

struct BooleanParameter {
  std::string_view name;
  bool Settings::* member;
};
constexpr BooleanParameter boolean_parameters[] = {{"enable_nestloop", &Settings::enables_nested_loop},
                                                   {"yb_enable_batchednl", &Settings::enables_batched_nested_loop},
                                                   {"enable_hashjoin", &Settings::enables_hash_join},
                                                   {"enable_indexscan", &Settings::enables_index_scan}};

struct CountParameter {
  std::string_view name;
  size_t Settings::* member;
};
constexpr CountParameter count_parameters[] = {{"yb_bnl_batch_size", &Settings::join_batch_size},
                                               {"yb_fetch_row_limit", &Settings::page_row_count}};

// A parameter with one behavior. `values` lists its spellings in lowercase, each between bars.
struct FixedParameter {
  std::string_view name;
  std::string_view shown_value;
  std::string_view values;
};
constexpr FixedParameter fixed_parameters[] = {{"timezone", "UTC", "|utc|gmt|etc/utc|0|+00|+00:00|"},
                                               {"datestyle", "ISO, MDY", "|iso|iso, mdy|iso,mdy|"},
                                               {"intervalstyle", "postgres", "|postgres|"},
                                               {"bytea_output", "hex", "|hex|"},
                                               {"extra_float_digits", "1", "|1|2|3|"},
                                               {"standard_conforming_strings", "on", "|on|true|"},
                                               {"transform_null_equals", "off", "|off|false|"},
                                               {"session_replication_role", "origin", "|origin|local|"},
                                               {"default_with_oids", "off", "|off|false|"},
                                               {"default_tablespace", "", "||pg_default|"},
                                               {"statement_timeout", "0", "|0|"},
                                               {"lock_timeout", "0", "|0|"},
                                               {"transaction_timeout", "0", "|0|"},
                                               {"idle_in_transaction_session_timeout", "0", "|0|"}};

bool is_ignored_parameter(std::string_view name) {
  constexpr std::string_view names =
      "|application_name|check_function_bodies|client_min_messages|default_table_access_method|enable_bitmapscan|"
      "enable_material|enable_mergejoin|enable_seqscan|escape_string_warning|jit|maintenance_work_mem|row_security|"
      "synchronous_commit|work_mem|xmloption|yb_binary_restore|yb_ignore_pg_class_oids|yb_ignore_relfilenode_ids|"
      "yb_non_ddl_txn_for_sys_tables_allowed|";
  return names.contains(fmt::format("|{}|", name));
}

template <class Parameter, size_t count>
const Parameter* find_parameter(const Parameter (&parameters)[count], std::string_view name) {
  const Parameter* found = std::ranges::find(parameters, name, &Parameter::name);
  return found != std::end(parameters) ? found : nullptr;
}

bool parse_is_latin1(std::string_view encoding) {
  if (encoding == "latin1" || encoding == "iso-8859-1") return true;
  if (encoding == "utf8" || encoding == "utf-8" || encoding == "unicode" || encoding == "sql_ascii") return false;
  throw_unsupported(fmt::format("the encoding {}", encoding));
}

}  // namespace

void Settings::set_parameter(std::string_view parameter_name, std::optional<std::string_view> value,
                             const Settings& defaults) {
  const std::string name = to_lower_case(parameter_name);
  const std::string word = to_lower_case(value.value_or(""));
  if (name == "search_path") {
    search_path = value ? split_identifiers(*value, ',') : defaults.search_path;
    std::erase(search_path, "");
  } else if (name == "default_transaction_isolation") {
    default_mode.isolation = value ? parse_isolation(word) : defaults.default_mode.isolation;
  } else if (name == "default_transaction_read_only") {
    default_mode.is_read_only = value && parse_boolean_option(name, word);
  } else if (name == "client_encoding") {
    is_latin1 = value && parse_is_latin1(word);
  } else if (const auto* boolean = find_parameter(boolean_parameters, name)) {
    this->*boolean->member = value ? parse_boolean_option(name, word) : defaults.*boolean->member;
  } else if (const auto* count = find_parameter(count_parameters, name)) {
    const int64_t number = value ? parse_value(word, TypeId::int4).get_integer() : defaults.*count->member;
    if (number < 1) throw SqlError(sqlstate::invalid_parameter_value, "{} must be at least 1, not {}", name, number);
    this->*count->member = number;
  } else if (const auto* fixed = find_parameter(fixed_parameters, name)) {
    if (value && !fixed->values.contains(fmt::format("|{}|", word)))
      throw_unsupported(fmt::format("{} = '{}'", name, *value));
  } else if (!is_ignored_parameter(name)) {
    throw_unsupported(fmt::format("the parameter {}", name));
  }
}

std::string Settings::get_parameter(std::string_view parameter_name) const {
  const std::string name = to_lower_case(parameter_name);
  if (name == "search_path") return fmt::format("{}", fmt::join(search_path, ", "));
  if (name == "default_transaction_isolation") return std::string(format_isolation(default_mode.isolation));
  if (name == "default_transaction_read_only") return default_mode.is_read_only ? "on" : "off";
  if (name == "client_encoding") return is_latin1 ? "LATIN1" : "UTF8";
  if (const auto* boolean = find_parameter(boolean_parameters, name)) return this->*boolean->member ? "on" : "off";
  if (const auto* count = find_parameter(count_parameters, name)) return std::to_string(this->*count->member);
  if (const auto* fixed = find_parameter(fixed_parameters, name)) return std::string(fixed->shown_value);
  throw_unsupported(fmt::format("SHOW {}", name));
}

store::Isolation parse_isolation(std::string_view name) {
  if (name == "read committed" || name == "read uncommitted") return store::Isolation::read_committed;
  if (name == "repeatable read") return store::Isolation::snapshot;
  if (name == "serializable") return store::Isolation::serializable;
  throw SqlError(sqlstate::invalid_parameter_value, "invalid isolation level \"{}\"", name);
}

std::string_view format_isolation(store::Isolation isolation) {
  if (isolation == store::Isolation::read_committed) return "read committed";
  return isolation == store::Isolation::snapshot ? "repeatable read" : "serializable";
}

}  // namespace faultline::sql
