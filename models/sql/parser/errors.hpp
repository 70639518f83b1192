#pragma once

#include <faultline/models/sql/types/error.hpp>

namespace faultline::sql {

// The error codes of statements, in addition to those of expressions.
namespace sqlstate {
inline constexpr std::string_view sequence_generator_limit_exceeded = "2200H";
inline constexpr std::string_view invalid_row_count_in_limit_clause = "2201W";
inline constexpr std::string_view invalid_row_count_in_result_offset_clause = "2201X";
inline constexpr std::string_view bad_copy_file_format = "22P04";
inline constexpr std::string_view active_sql_transaction = "25001";
inline constexpr std::string_view read_only_sql_transaction = "25006";
inline constexpr std::string_view in_failed_sql_transaction = "25P02";
inline constexpr std::string_view invalid_sql_statement_name = "26000";
inline constexpr std::string_view dependent_objects_still_exist = "2BP01";
inline constexpr std::string_view invalid_catalog_name = "3D000";
inline constexpr std::string_view invalid_schema_name = "3F000";
inline constexpr std::string_view duplicate_column = "42701";
inline constexpr std::string_view duplicate_object = "42710";
inline constexpr std::string_view duplicate_alias = "42712";
inline constexpr std::string_view invalid_foreign_key = "42830";
inline constexpr std::string_view generated_always = "428C9";
inline constexpr std::string_view duplicate_database = "42P04";
inline constexpr std::string_view duplicate_prepared_statement = "42P05";
inline constexpr std::string_view duplicate_schema = "42P06";
inline constexpr std::string_view duplicate_table = "42P07";
inline constexpr std::string_view ambiguous_alias = "42P09";
inline constexpr std::string_view invalid_column_reference = "42P10";
inline constexpr std::string_view invalid_table_definition = "42P16";
inline constexpr std::string_view invalid_object_definition = "42P17";
inline constexpr std::string_view too_many_columns = "54011";
inline constexpr std::string_view object_not_in_prerequisite_state = "55000";
inline constexpr std::string_view object_in_use = "55006";
inline constexpr std::string_view undefined_file = "58P01";
}  // namespace sqlstate

// Throws `error` with the byte offset `location`.
[[noreturn]] inline void throw_at(int location, SqlError error) {
  error.location = location;
  throw std::move(error);
}

}  // namespace faultline::sql
