#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <faultline/base/format.hpp>

namespace faultline::sql {

// PostgreSQL's error codes, under the names in Appendix A of its manual.
namespace sqlstate {
inline constexpr std::string_view transaction_resolution_unknown = "08007";
inline constexpr std::string_view feature_not_supported = "0A000";
inline constexpr std::string_view cardinality_violation = "21000";
inline constexpr std::string_view string_data_right_truncation = "22001";
inline constexpr std::string_view numeric_value_out_of_range = "22003";
inline constexpr std::string_view invalid_datetime_format = "22007";
inline constexpr std::string_view datetime_field_overflow = "22008";
inline constexpr std::string_view invalid_time_zone_displacement_value = "22009";
inline constexpr std::string_view substring_error = "22011";
inline constexpr std::string_view division_by_zero = "22012";
inline constexpr std::string_view interval_field_overflow = "22015";
inline constexpr std::string_view invalid_argument_for_logarithm = "2201E";
inline constexpr std::string_view invalid_argument_for_power_function = "2201F";
inline constexpr std::string_view character_not_in_repertoire = "22021";
inline constexpr std::string_view invalid_parameter_value = "22023";
inline constexpr std::string_view invalid_escape_sequence = "22025";
inline constexpr std::string_view invalid_text_representation = "22P02";
inline constexpr std::string_view not_null_violation = "23502";
inline constexpr std::string_view foreign_key_violation = "23503";
inline constexpr std::string_view unique_violation = "23505";
inline constexpr std::string_view check_violation = "23514";
inline constexpr std::string_view serialization_failure = "40001";
inline constexpr std::string_view syntax_error = "42601";
inline constexpr std::string_view ambiguous_column = "42702";
inline constexpr std::string_view undefined_column = "42703";
inline constexpr std::string_view undefined_object = "42704";
inline constexpr std::string_view ambiguous_function = "42725";
inline constexpr std::string_view grouping_error = "42803";
inline constexpr std::string_view datatype_mismatch = "42804";
inline constexpr std::string_view wrong_object_type = "42809";
inline constexpr std::string_view cannot_coerce = "42846";
inline constexpr std::string_view undefined_function = "42883";
inline constexpr std::string_view undefined_table = "42P01";
inline constexpr std::string_view undefined_parameter = "42P02";
inline constexpr std::string_view indeterminate_datatype = "42P18";
inline constexpr std::string_view program_limit_exceeded = "54000";
inline constexpr std::string_view statement_too_complex = "54001";
}  // namespace sqlstate

// The failure of one statement.
class SqlError : public std::runtime_error {
 public:
  template <class... Args>
  SqlError(std::string_view code, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), sqlstate(code) {}

  std::string sqlstate;
  int location = -1;  // The byte offset in the parsed text, or -1 if it is unknown.
};

// Throws 0A000 with the message "`feature` is not supported".
[[noreturn]] void throw_unsupported(std::string_view feature, int location = -1);

}  // namespace faultline::sql
