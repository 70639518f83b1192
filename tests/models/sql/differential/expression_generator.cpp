#include "models/sql/differential/expression_generator.hpp"

#include <map>

#include <faultline/base/format.hpp>

namespace faultline::test {
namespace {

using Texts = std::vector<std::string_view>;

// In the patterns, @ and a category stand for an operand. @x has the category of the result, and all @z of one pattern
// have the same random category.
struct Grammar {
  std::string_view type;
  Texts common_values;
  Texts extreme_values;
  Texts invalid_values;
  Texts infallible_patterns;
  Texts fallible_patterns;
};

// clang-format off
const Texts conditional_patterns{
    "CASE WHEN @b THEN @x ELSE @x END", "CASE WHEN @b THEN @x WHEN @b THEN @x END", "coalesce(@x, @x)",
    "CASE @z WHEN @z THEN @x WHEN @z THEN @x ELSE @x END", "nullif(@x, @x)", "greatest(@x, @x)", "least(@x, @x, @x)"};

const std::map<Category, Grammar> grammars{
    {'i', {"int", {"0", "1", "2", "3", "4", "5", "7", "10", "-1", "-3", "100"},
           {"32767", "-32768", "32768", "2147483647", "-2147483648", "2147483648", "9223372036854775807",
            "-9223372036854775807", "255", "256", "-257"},
           {"' 12 '::int2", "'+5'::int8", "'1.5'::int", "'x'::int", "''::int", "'99999999999'::int", "'-32768'::int2"},
           {"(@i % 3)", "(@i / 2)", "length(@s)", "octet_length(@y)", "(@i & @i)", "(@b)::int", "strpos(@s, @s)", "(@i)::int8"},
           {"(@i + @i)", "(@i - @i)", "(@i * @i)", "(@i / @i)", "(@i % @i)", "(- @i)", "abs(@i)", "(@i | @i)", "(@i # @i)",
            "(@i)::int2", "(@n)::int", "(@f)::int8", "(@f)::int2", "(@d - @d)", "octet_length(@s)", "position(@s in @s)",
            "mod(@i, @i)", "(@i)::text::int"}}},
    {'n', {"numeric", {"0.0", "1.5", "1.50", "2.25", "-2.5", "3.0", "10.125", "0.005", "99.995", "-0.4"},
           {"12345678901234567890.123456789", "-9223372036854775808.5", "0.00000000000000000001", "1e20", "999999.995",
            "10000.0", "9999.9999", "922337203685477580.7"},
           {"' 1e3 '::numeric", "'.5'::numeric", "'5.'::numeric", "'1e'::numeric", "'-'::numeric", "'1.2.3'::numeric", "'-0.00'::numeric"},
           {"(@n + @n)", "(@n - @i)", "(@n * @n)", "(@n / 3)", "round(@n, 1)", "abs(@n)", "(@i)::numeric", "floor(@n)", "(- @n)"},
           {"(@n / @n)", "(@i / @n)", "(@n % @n)", "round(@n)", "round(@n, (@i % 30)::int)", "trunc(@n, (@i % 30)::int)", "ceil(@n)",
            "sign(@n)", "(@n)::numeric(5,2)", "(@n)::numeric(3,-1)", "(@n)::numeric(2,4)", "(@i)::numeric(4)", "(@n)::text::numeric",
            "(@n)::float4::numeric", "((@n)::float8 / 7)::numeric", "extract(year from @d)", "extract(dow from @d)",
            "extract(week from @d)", "extract(doy from @t)", "extract(second from @t)", "extract(epoch from @d)",
            "extract(hour from @t)", "extract(quarter from @t)", "extract(epoch from @v)", "extract(month from @v)",
            "extract(milliseconds from @v)", "extract(epoch from @t)"}}},
    {'f', {"float8", {"'0'", "'1.5'", "'-2.5'", "'0.1'", "'3'", "'2.25'", "'100000'", "'0.0001'"},
           {"'NaN'", "'Infinity'", "'-Infinity'", "'1e23'", "'1e15'", "'3.4e38'", "'1e-5'", "'123456789012345678'", "'33554448'"},
           {"'1e400'::float8", "'1e39'::float4", "'1e-400'::float8", "'1.5x'::float8", "' -0 '::float4", "'1e308'::float8", "'5e-324'::float8"},
           {"abs(@f)", "(@i)::float8", "(@i)::float4", "sign(@f)"},
           {"(@f + @f)", "(@f - @i)", "(@f * @f)", "(@f / @f)", "(@f * @n)", "(- @f)", "(@f)::float4", "(@n)::float4", "(@n)::float8",
            "round(@f)", "ceil(@f)", "trunc((@f)::float8)", "sqrt(@f)", "floor(@i)", "power(@i, @i % 5)", "ln(@f)", "(@f)::text::float8",
            "date_part('minute', @t)"}}},
    {'s', {"text", {"''", "'a'", "'ab'", "'abc'", "'B'", "'b'", "'a '", "'é'", "'a%'", "'zz'"},
           {"'it''s'", "'  padded  '", "'日本語のテキスト'", "'abcdefghijklmnop'", "'a_c'", "E'a\\x01b'", "E'tab\\t'", "'abc      '"},
           {"'abcdef'::varchar(3)", "'ab'::char(4)", "'é  '::bpchar", "'xyz'::char"},
           {"(@s || @s)", "upper(@s)", "lower(@s)", "substr(@s, 2)", "left(@s, 1)", "(@i)::text", "trim(@s)", "replace(@s, @s, @s)"},
           {"(@z)::text", "(@s || @i)", "(@n || @s)", "(@s || @b)", "concat(@z, @s, @b)", "concat_ws(@s, @z, @i)",
            "substring(@s from (@i % 9)::int for (@i % 9)::int)", "right(@s, (@i % 9)::int)", "left(@s, (@i % 9)::int)",
            "lpad(@s, (@i % 20)::int, @s)", "rpad(@s, (@i % 20)::int)", "repeat(@s, (@i % 4)::int)", "btrim(@s, @s)",
            "trim(leading @s from @s)", "rtrim(@s)", "split_part(@s, @s, (@i % 3)::int)", "md5(@s)", "chr((@i % 70000)::int)",
            "(@s)::varchar(2)", "(@s)::char(3)", "(@z)::varchar(4)", "(@s)::varchar"}}},
    {'b', {"bool", {"true", "false"}, {"'yes'", "'f'"}, {"' on '::bool", "'o'::bool", "'TR'::bool", "'2'::bool"},
           {"(@z = @z)", "(@z <> @z)", "(@z < @z)", "(@z >= @z)", "(@i <= @n)", "(@f > @i)", "(@d < @t)", "(@b AND @b)", "(@b OR @b)",
            "(NOT @b)", "(@z IS NULL)", "(@z IS NOT NULL)", "(@z IN (@z, @z, @z))", "(@z NOT IN (@z, @z))", "(@z BETWEEN @z AND @z)",
            "(@z IS DISTINCT FROM @z)", "(@b IS NOT TRUE)", "(@b IS FALSE)", "(@s LIKE 'a%')", "(@s NOT LIKE '%b_')", "(@s ILIKE @s)",
            "(@z = ANY (ARRAY[@z, @z]))", "(@i = ANY ('{1, 2,NULL}'))", "(@s <> ALL ('{a,\"a \"}'))", "((@i, @s) < (@i, @s))"},
           {"(@s LIKE @s)", "(@s LIKE '%' || @s || '_%')", "(@s LIKE @s ESCAPE 'a')", "(@z > ALL (ARRAY[@z, @z]))", "(@f = @n)",
            "(@f IN (@n, @n))", "(@z NOT BETWEEN @z AND @z)", "(@b IS UNKNOWN)", "(@i)::int::bool", "starts_with(@s, @s)",
            "((@i, @z) IN ((@i, @z), (@i, @z)))", "((@z, @i) <> (@z, @i))"}}},
    {'d', {"date", {"'2024-01-31'", "'2024-02-29'", "'2023-12-31'", "'2000-01-01'", "'1999-12-31'", "'2024-03-01'"},
           {"'0001-01-01'", "'0044-03-15 BC'", "'9999-12-31'", "'12021-01-03'", "'1962/2/18'", "'20210104'", "'12/25/99'", "'epoch'"},
           {"'2023-02-29'::date", "'2024-13-01'::date", "'x'::date", "'0000-01-01'::date", "'2024-01-01 10:00'::date"},
           {"(@d + 1)", "(@t)::date"},
           {"(@d + (@i % 100000)::int)", "(@d - (@i % 1000)::int)", "(@d)::text::date", "make_date(2024, (@i % 14)::int, (@i % 33)::int)"}}},
    {'t', {"timestamp", {"'2024-01-31 12:00:00'", "'2024-02-29 23:59:59.5'", "'2000-01-01'", "'1999-12-31 23:59:59.999999'",
                         "'2024-03-01T01:02:03Z'", "'2024-01-31 14:00+02'"},
           {"'0001-01-01 00:00:00.25 BC'", "'2024-01-01 24:00:00'", "'1969-07-20 20:17:40.1234567-0430'", "'2024-06-30 11:30 PM'"},
           {"'2024-01-01 25:00'::timestamp", "'2024-01-01 10:00+16'::timestamptz", "'no'::timestamp", "'294277-01-01'::timestamp"},
           {"(@t + interval '1 month')", "date_trunc('day', @t)", "(@d)::timestamp", "(@t)::timestamptz"},
           {"(@t + @v)", "(@t - @v)", "(@d + @v)", "(@d - @v)", "date_trunc('week', @t)", "date_trunc('quarter', @d)",
            "date_trunc('minute', @t)", "(@t)::timestamp(0)", "(@t)::timestamptz(3)", "(@t)::text::timestamptz", "to_timestamp(@i % 9999999999)"}}},
    {'v', {"interval", {"'1 day'", "'24 hours'", "'1 mon'", "'-1 year 2 mons'", "'90 minutes'", "'0'", "'1 day -02:00:00'"},
           {"'1.5 weeks ago'", "'2.75 months'", "'1.3 years'", "'3 04:05:06.789'", "'-1 day +1 s'", "'1500 ms'", "'10d 5h'"},
           {"'1 fortnight'::interval", "'1 day 2 days'::interval", "''::interval", "'3000000000 days'::interval"},
           {"(@t - @t)", "(- @v)"},
           {"(@v + @v)", "(@v - @v)", "(@v * (@i % 1000))", "(@v / (@i % 1000))", "(1.37 * @v)", "(@v)::text::interval"}}},
    {'y', {"bytea", {"'\\x'", "'\\x00'", "'\\x0001'", "'\\x01'", "'\\xff'", "'abc'"}, {"'a\\\\b\\001'", "'\\xDE AD'"},
           {"'\\x1'::bytea", "'\\xzz'::bytea", "'\\9'::bytea"}, {"(@y || @y)"}, {"(@y)::text::bytea"}}},
    {'u', {"uuid", {"'00000000-0000-0000-0000-000000000000'", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
                    "'ffffffff-0001-0000-0000-000000000001'"},
           {"'{A0EEBC999C0B4EF8BB6D6BB9BD380A12}'"}, {"'a0eebc99'::uuid"}, {"coalesce(@u, @u)"}, {"md5(@s)::uuid"}}},
};
// clang-format on

}  // namespace

std::string ExpressionGenerator::generate_digits(size_t max_count) {
  std::string digits(1 + draw_below(max_count), '0');
  for (char& digit : digits) digit = static_cast<char>('0' + draw_below(10));
  return digits;
}

std::string ExpressionGenerator::generate_value(Category category, bool may_be_extreme) {
  const Grammar& grammar = grammars.at(category);
  if (!may_be_extreme || draw_percent(80)) return std::string(pick(grammar.common_values));
  if ((category != 'n' && category != 'f') || draw_percent(50)) return std::string(pick(grammar.extreme_values));
  std::string number = generate_digits(12);
  number += "." + generate_digits(12);
  return category == 'n' ? number : fmt::format("'{}e{}'", number, static_cast<int>(draw_below(40)) - 20);
}

std::string ExpressionGenerator::generate_leaf(Category category, Mode mode,
                                               const std::vector<GeneratedColumn>& columns) {
  std::vector<std::string> names;
  for (const GeneratedColumn& column : columns)
    if (column.category == category) names.push_back(column.name);
  if (!names.empty() && draw_percent(70)) return pick(names);
  const Grammar& grammar = grammars.at(category);
  if (mode != Mode::infallible && draw_percent(3)) return std::string(pick(grammar.invalid_values));
  const std::string value = draw_percent(4) ? "NULL" : generate_value(category, true);
  // Without a cast, a quoted literal takes its type from the context.
  const bool needs_cast =
      (value[0] == '\'' || value[0] == 'E' || value == "NULL") && !(mode == Mode::ill_typed && draw_percent(30));
  return needs_cast ? fmt::format("{}::{}", value, grammar.type) : "(" + value + ")";
}

std::string ExpressionGenerator::generate(Category category, int depth, Mode mode,
                                          const std::vector<GeneratedColumn>& columns) {
  if (mode == Mode::ill_typed && draw_percent(15)) category = draw_category();
  if (depth == 0 || draw_percent(15)) return generate_leaf(category, mode, columns);
  const Grammar& grammar = grammars.at(category);
  const bool is_fallible = mode != Mode::infallible && draw_percent(category == 'b' ? 30 : 70);
  const bool is_conditional = draw_percent(15);
  // Whether PostgreSQL evaluates an operand that the result does not need depends on its constant folding.
  if (mode == Mode::fallible && (is_conditional || category == 'b')) mode = Mode::infallible;
  const std::string_view pattern = pick(is_conditional ? conditional_patterns
                                        : is_fallible  ? grammar.fallible_patterns
                                                       : grammar.infallible_patterns);
  const Category shared_category = columns.empty() ? draw_category() : pick(columns).category;
  std::string text;
  for (size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index] != '@') {
      text += pattern[index];
      continue;
    }
    const Category operand = pattern[++index];
    text += generate(operand == 'x' ? category : operand == 'z' ? shared_category : operand, depth - 1, mode, columns);
  }
  return text;
}

}  // namespace faultline::test
