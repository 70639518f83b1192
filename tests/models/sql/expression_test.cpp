// Values and expressions without a database. The expected results are PostgreSQL 15's, and for yb_hash_code
// YugabyteDB's.
#include <pg_query/pg_query.pb-c.h>

#include <faultline/models/sql/expression/binder.hpp>
#include <faultline/models/sql/parser/parser.hpp>
#include <faultline/models/sql/types/encoding.hpp>

#include "support/test.hpp"

namespace faultline::sql {
namespace {

// False if consume_key may return an equal value that prints differently, such as 1.5 for 1.50 or 0 for -0.
bool is_recoverable_from_key(Type type) {
  if (type.id == TypeId::numeric || type.id == TypeId::bpchar) return type.precision >= 0;
  return !is_float(type.id) && type.id != TypeId::interval;
}

// Has the columns i int, v varchar and r real, and the parameter $1 of unknown type.
class SampleScope : public Scope {
 public:
  ExpressionPointer bind_column(std::span<const std::string_view> names) override {
    const size_t index = std::string_view("ivr").find(names.back());
    if (index == std::string_view::npos) return Scope::bind_column(names);
    return make_column(static_cast<int>(index), std::array{TypeId::int4, TypeId::varchar, TypeId::float4}[index],
                       std::string(names.back()));
  }
  ExpressionPointer bind_parameter(int number) override { return make_parameter(number - 1, TypeId::unknown); }
};

ExpressionPointer bind_sample(const std::string& text) {
  const ParsedStatement statement("SELECT " + text);
  SampleScope scope;
  return bind_expression(*statement.get_root()->select_stmt->target_list[0]->res_target->val, scope, "SELECT");
}

// Returns the text of the result, NULL, or the SQLSTATE.
std::string evaluate_sample(const std::string& text) try {
  const ExpressionPointer expression = bind_sample(text);
  const std::array row{Value::from_integer(7), Value::from_bytes("ab "), parse_value("1.1", TypeId::float4)};
  const std::array parameters{Value::from_bytes("35")};
  const Value value = expression->evaluate({row, parameters});
  return value.is_null() ? "NULL" : format_value(value, expression->type);
} catch (const SqlError& error) {
  return error.sqlstate;
}

void check_samples(std::initializer_list<std::pair<const char*, const char*>> samples) {
  for (const auto& [text, expected] : samples) {
    CAPTURE(text);
    CHECK(evaluate_sample(text) == expected);
  }
}

}  // namespace

TEST_CASE("arithmetic is exact or fails") {
  check_samples({{"2147483647 + 1", "22003"},
                 {"2147483647::int8 + 1", "2147483648"},
                 {"(i * 306783379)::int8", "22003"},
                 {"-9223372036854775808 / -1", "22003"},
                 {"-9223372036854775808 % -1", "0"},
                 {"i / 0", "22012"},
                 {"0.1 + 0.2", "0.3"},
                 {"1 / 3.0", "0.33333333333333333333"},
                 {"10 / 3.0", "3.3333333333333333"},
                 {"9223372036854775807 * 10.0", "92233720368547758070.0"},
                 {"999.995::numeric(5,2)", "22003"},
                 {"2.5::int", "3"},
                 {"2.5::float8::int", "2"},
                 {"1e131072", "22003"},
                 {"$1 + i", "42"},
                 {"1e23::float8", "9.999999999999999e+22"},
                 {"1e6::real", "1e+06"},
                 {"1e308::float8 * 10", "22003"}});
}

TEST_CASE("comparisons resolve their types and treat NULL as unknown") {
  check_samples({{"r = 1.1", "f"},
                 {"r = '1.1'", "t"},
                 {"r IN (1.1, 2.2)", "t"},
                 {"v = 'ab'", "f"},
                 {"v = 'ab'::char(5)", "t"},
                 {"i NOT IN (1, NULL)", "NULL"},
                 {"i = ANY ('{}')", "f"},
                 {"i = v", "42883"},
                 {"i AND true", "42804"},
                 {"v::text = ANY ((ARRAY['x'::varchar, 'ab '::varchar])::text[])", "t"},
                 {"'é' LIKE '_'", "t"},
                 {"CASE WHEN false THEN 1 / 0 ELSE 2 END", "2"},
                 {"interval '1 mon' = interval '720 hours'", "t"}});
}

TEST_CASE("dates and timestamps follow the calendar") {
  check_samples({{"date '2024-01-31' + interval '1 month'", "2024-02-29 00:00:00"},
                 {"date '1900-02-29'", "22008"},
                 {"timestamptz '2024-01-01 01:00+05:30'", "2023-12-31 19:30:00+00"},
                 {"date '0001-01-01' - 1", "0001-12-31 BC"},
                 {"date '5874897-12-31' + 1", "22008"},
                 {"date 'infinity' > date '5874897-12-31'", "t"},
                 {"timestamp '294276-12-31 23:59:59' + interval '1 s'", "22008"}});
}

TEST_CASE("what PostgreSQL has beyond the subset is refused, not approximated") {
  for (const char* text : {"sqrt(2.0)", "'NaN'::numeric", "timestamptz '2024-01-01 10:00 Europe/Paris'", "date 'today'",
                           "'{}'::jsonb", "v ~ 'a'", "substring(v from 'a')", "ARRAY[1]", "v COLLATE \"en_US\"",
                           "row_number() OVER ()", "current_user"}) {
    CAPTURE(text);
    CHECK(evaluate_sample(text) == "0A000");
  }
}

TEST_CASE("an expression that doubles at each level is refused") {
  std::string text = "(i > 0)";
  for (int level = 0; level < 22; ++level) text = fmt::format("({} BETWEEN true AND true)", text);
  CHECK(evaluate_sample(text) == "54001");
}

TEST_CASE("yb_hash_code depends on the width of each type") {
  check_samples({{"yb_hash_code(1)", "4624"},
                 {"yb_hash_code(1::smallint)", "13059"},
                 {"yb_hash_code(1::real)", "1462"},
                 {"yb_hash_code(1::float8)", "4391"},
                 {"yb_hash_code('800001'::text)", "39633"},
                 {"yb_hash_code(1, 2, 'abc'::text)", "33808"},
                 {"yb_hash_code((i - 6)::bigint)", "60841"}});
}

TEST_CASE("the binder leaves conditions in the form that an index can serve") {
  CHECK(format_expression(*bind_sample("i BETWEEN 1 + 1 AND 3000000000 AND (i IN ('3', 4) AND true)")) ==
        "((i >= 2) AND (i <= 3000000000) AND (i = ANY (ARRAY[3, 4])))");
}

TEST_CASE("keys sort as their values do, and rows keep every value") {
  const std::vector<std::pair<Type, std::vector<const char*>>> ascending_values{
      {TypeId::int8, {"-9223372036854775808", "-257", "-1", "0", "255", "256", "9223372036854775807"}},
      {TypeId::numeric,
       {"-1e30", "-10.5", "-10", "-1.05", "-1", "-0.001", "0.00", "1e-30", "0.10", "1", "1.05", "10", "1e30"}},
      {TypeId::float8, {"-Infinity", "-1", "-0", "5e-324", "Infinity", "-NaN"}},
      {{TypeId::bpchar, 3}, {"", "a", "a\1", "a b", "b"}},
      {TypeId::bytea, {"\\x", "\\x00", "\\x0000", "\\x01", "\\xff"}},
      {TypeId::interval, {"-1 year", "-1 s", "0", "23 hours", "1 day", "29 days 25 hours"}}};
  for (const auto& [type, texts] : ascending_values) {
    Tuple values;
    for (const char* text : texts) values.push_back(parse_value(text, type));
    values.emplace_back();
    for (const bool is_descending : {false, true}) {
      std::string previous_key;
      for (const Value& value : values) {
        CAPTURE(format_literal(value, type), is_descending);
        std::string key;
        append_key(key, value, is_descending);
        if (!previous_key.empty()) CHECK((is_descending ? key < previous_key : key > previous_key));
        previous_key = key;
        std::string_view rest = key;
        const Value decoded = consume_key(rest, type);
        CHECK((rest.empty() && compare_values(decoded, value) == 0));
        if (is_recoverable_from_key(type)) CHECK(format_literal(decoded, type) == format_literal(value, type));
      }
    }
    std::string row;
    for (const Value& value : values) append_value(row, value);
    std::string_view rest = row;
    for (const Value& value : values) CHECK(format_literal(consume_value(rest), type) == format_literal(value, type));
    CHECK(rest.empty());
  }
}

}  // namespace faultline::sql
