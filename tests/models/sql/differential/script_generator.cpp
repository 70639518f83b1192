#include "models/sql/differential/script_generator.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include <faultline/base/format.hpp>

#include "models/sql/differential/expression_generator.hpp"

namespace faultline::test {
namespace {

using GeneratedColumns = std::vector<GeneratedColumn>;
using Mode = ExpressionGenerator::Mode;

const GeneratedColumns column_types{{"", "int", 'i'},          {"", "int", 'i'},
                                    {"", "bigint", 'i'},       {"", "smallint", 'i'},
                                    {"", "numeric(8,2)", 'n'}, {"", "numeric", 'n', false},
                                    {"", "real", 'f', false},  {"", "double precision", 'f', false},
                                    {"", "text", 's'},         {"", "varchar(5)", 's'},
                                    {"", "char(3)", 's'},      {"", "boolean", 'b'},
                                    {"", "date", 'd'},         {"", "timestamp", 't'},
                                    {"", "timestamptz", 't'},  {"", "bytea", 'y'},
                                    {"", "uuid", 'u'}};

struct GeneratedTable {
  std::string name;
  GeneratedColumns columns;  // The first `key_size` are the primary key.
  size_t key_size = 0;
};

// Marks text that only YSQL gets.
std::string mark_ysql(std::string_view text) { return fmt::format("\1{}\2", text); }

std::string join_names(std::span<const GeneratedColumn> columns) {
  std::vector<std::string> names;
  for (const GeneratedColumn& column : columns) names.push_back(column.name);
  return fmt::to_string(fmt::join(names, ", "));
}

// Operands of `+` on strings are evaluated in an unspecified order, so each expression below makes at most one draw.
class ScriptGenerator : ExpressionGenerator {
 public:
  using ExpressionGenerator::ExpressionGenerator;

  std::vector<GeneratedStatement> generate_all(size_t statement_count) {
    for (int table = 0; table < 3; ++table) create_table();
    for (int round = 0; round < 25; ++round)
      for (const GeneratedTable& table : tables_) insert_values(table, 1);
    while (statements_.size() < statement_count) {
      if (draw_percent(3))
        add_transaction_block();
      else
        add_statement();
    }
    for (const GeneratedTable& table : tables_) emit("SELECT * FROM " + table.name);
    return std::move(statements_);
  }

 private:
  void emit(std::string_view text, GeneratedStatement statement = {}) {
    bool is_ysql_only = false;
    for (const char character : text) {
      if (character == '\1' || character == '\2') {
        is_ysql_only = character == '\1';
        continue;
      }
      statement.ysql += character;
      if (!is_ysql_only) statement.postgres += character;
    }
    statements_.push_back(std::move(statement));
  }

  std::string generate_key(std::span<const GeneratedColumn> columns) {
    std::vector<std::string> parts;
    for (const GeneratedColumn& column : columns)
      parts.push_back(column.name +
                      mark_ysql(parts.empty() && draw_percent(50) ? " HASH" : pick({"", " ASC", " DESC"})));
    if (columns.size() == 2 && draw_percent(15)) return mark_ysql("(") + join_names(columns) + mark_ysql(") HASH");
    return fmt::to_string(fmt::join(parts, ", "));
  }

  void create_table() {
    GeneratedTable table{fmt::format("t{}", tables_.size()), {}, draw_percent(10) ? 0 : 1 + draw_below(2)};
    std::vector<std::string> elements;
    for (size_t index = 0, count = 4 + draw_below(4); index < count; ++index) {
      const bool references = index == 3 && !tables_.empty() && tables_[0].key_size == 1 && draw_percent(60);
      GeneratedColumn column = references                       ? tables_[0].columns[0]
                               : index == 0 && draw_percent(50) ? column_types[0]
                                                                : pick(column_types);
      column.name = fmt::format("{}{}", "abc"[tables_.size()], index);
      column.is_unique = index < table.key_size || (index == 2 && draw_percent(15));
      std::string element = column.name + " " + column.type;
      if (column.is_unique && index >= table.key_size) element += " UNIQUE";
      if (draw_percent(15)) element += " NOT NULL";
      if (draw_percent(25)) element += " DEFAULT " + generate_value(column.category, false);
      if (references) element += " REFERENCES t0" + pick({"", " ON DELETE CASCADE", " ON DELETE SET NULL"});
      elements.push_back(element);
      table.columns.push_back(column);
    }
    if (table.key_size > 0)
      elements.push_back("PRIMARY KEY (" + generate_key(std::span(table.columns).first(table.key_size)) + ")");
    if (draw_percent(30)) {
      const GeneratedColumn& column = pick(table.columns);
      elements.push_back(fmt::format("CHECK ({} <> {})", column.name, generate_value(column.category, false)));
    }
    emit(fmt::format("CREATE TABLE {} ({})", table.name, fmt::join(elements, ", ")));
    tables_.push_back(std::move(table));
    for (size_t count = draw_below(3); count > 0; --count) create_index(tables_.back());
  }

  void create_index(GeneratedTable& table) {
    const size_t size = 1 + draw_below(2);
    const auto columns = std::span(table.columns).subspan(draw_below(table.columns.size() - size), size);
    const bool is_unique = size == 2 && draw_percent(20);
    for (GeneratedColumn& column : columns) column.is_unique |= is_unique;
    const std::string key = generate_key(columns);
    emit(fmt::format("CREATE {}INDEX ON {} ({}){}", is_unique ? "UNIQUE " : "", table.name, key,
                     draw_percent(30) ? " INCLUDE (" + table.columns.back().name + ")" : ""));
  }

  std::string generate_cell(const GeneratedColumn& column) {
    if (draw_percent(column.is_unique ? 2 : 12)) return pick({"NULL", "DEFAULT"});
    return generate_value(column.category, draw_percent(25));
  }

  // Mostly conditions that an index can serve.
  std::string generate_condition(const GeneratedColumns& columns) {
    std::vector<std::string> conjuncts;
    for (size_t count = 1 + draw_below(2) * draw_below(3), index = draw_below(2) * draw_below(columns.size());
         count > 0; --count, ++index) {
      const GeneratedColumn& column = columns[index % columns.size()];
      // A number is also compared with the other kinds of numbers.
      const Category category = std::string_view("inf").contains(column.category) && draw_percent(15)
                                    ? pick(std::string_view("in"))
                                    : column.category;
      const std::string first = draw_percent(3) ? "NULL" : generate_value(category, category != 'f');
      const std::string second = generate_value(category, false);
      const std::string pattern =
          pick({"{0} = {1}", "{0} = {1}", "{0} = {2}", "{0} < {1}", "{0} <= {1}", "{0} > {1}", "{1} <= {0}",
                "{0} <> {1}", "{0} IN ({1}, {2})", "{0} BETWEEN {1} AND {2}", "{0} IS NULL", "{0} IS NOT NULL",
                "{0} NOT IN ({2}, {1}, {2}, {1}, {2}, {1}, {2}, {1})", "({0} = {1} OR {0} > {2})"});
      conjuncts.push_back(draw_percent(20) ? generate('b', 2, Mode::infallible, columns)
                                           : fmt::format(fmt::runtime(pattern), column.name, first, second));
    }
    return fmt::to_string(fmt::join(conjuncts, " AND "));
  }

  std::string generate_where(const GeneratedColumns& columns, size_t percent) {
    return draw_percent(percent) ? " WHERE " + generate_condition(columns) : "";
  }

  std::string generate_returning() { return draw_percent(40) ? " RETURNING *" : ""; }

  void insert_values(const GeneratedTable& table, size_t row_count) {
    std::vector<std::string> rows(row_count);
    for (std::string& row : rows)
      for (const GeneratedColumn& column : table.columns) row += (row.empty() ? "" : ", ") + generate_cell(column);
    std::string text = fmt::format("INSERT INTO {} VALUES ({})", table.name, fmt::join(rows, "), ("));
    if (draw_percent(20)) {
      text += " ON CONFLICT DO NOTHING";
    } else if (table.key_size > 0 && draw_percent(30)) {
      text += fmt::format(" ON CONFLICT ({0}) DO UPDATE SET {1} = excluded.{1}",
                          join_names(std::span(table.columns).first(table.key_size)), table.columns.back().name);
      if (draw_percent(30)) text += fmt::format(" WHERE {0}.{1} < excluded.{1}", table.name, table.columns.back().name);
    }
    emit(text + generate_returning(), {.has_unordered_errors = row_count > 1});
  }

  void insert_series(const GeneratedTable& table) {
    const GeneratedColumns series{{"g", "int", 'i'}};
    std::vector<std::string> cells;
    for (const GeneratedColumn& column : table.columns)
      cells.push_back(column.category == 'i' && cells.empty() ? "g"
                                                              : generate(column.category, 1, Mode::infallible, series));
    const size_t first = draw_below(30);
    emit(fmt::format("INSERT INTO {} SELECT {} FROM generate_series({}, {}) g ON CONFLICT DO NOTHING", table.name,
                     fmt::join(cells, ", "), first, first + draw_below(12)),
         {.has_unordered_errors = true});
  }

  void update_rows(const GeneratedTable& table) {
    // Whether distinct new values of a unique column collide with old ones would depend on the order of the rows.
    const GeneratedColumn& column = pick(table.columns);
    const std::string value = column.is_unique || draw_percent(40)
                                  ? generate_cell(column)
                                  : generate(column.category, 1, Mode::infallible, table.columns);
    const std::string where = generate_where(table.columns, 95);
    emit(fmt::format("UPDATE {} SET {} = {}{}{}", table.name, column.name, value, where, generate_returning()),
         {.has_unordered_errors = true});
  }

  void delete_rows(const GeneratedTable& table) {
    const std::string where = generate_where(table.columns, 100);
    const std::string restriction = generate_condition(table.columns);
    emit(fmt::format("DELETE FROM {}{} AND {}{}", table.name, where, restriction, generate_returning()),
         {.has_unordered_errors = true});
  }

  // Returns a condition that equates columns of one category, or else any condition.
  std::string generate_join_condition(const GeneratedColumns& left, const GeneratedColumns& right) {
    for (int attempt = 0; attempt < 20; ++attempt) {
      const GeneratedColumn& outer = pick(left);
      const GeneratedColumn& inner = draw_percent(50) ? right[0] : pick(right);
      if (outer.category == inner.category || (outer.category == 'n' && inner.category == 'i'))
        return outer.name + " = " + inner.name;
    }
    return generate_condition(right);
  }

  // Returns FROM and WHERE, and sets `columns` to the visible columns.
  std::string generate_source(GeneratedColumns& columns) {
    size_t index = draw_below(tables_.size());
    std::string text = " FROM " + tables_[index].name;
    columns = tables_[index].columns;
    for (int count = 0; count < 2 && draw_percent(25); ++count) {
      const GeneratedTable& table = tables_[++index % tables_.size()];
      text += pick({" JOIN ", " LEFT JOIN "}) + table.name;
      text += " ON " + generate_join_condition(columns, table.columns);
      columns.append_range(table.columns);
      if (draw_percent(30)) text += " AND " + generate_condition(columns);
    }
    if (!draw_percent(8)) return text + generate_where(columns, 80);
    const GeneratedTable& inner = tables_[(index + 1) % tables_.size()];
    const std::string condition = generate_join_condition(columns, inner.columns);
    const size_t equals = condition.find(" = ");
    if (equals == 2 && condition.size() == 7 && draw_percent(50))
      return fmt::format("{} WHERE {} {} (SELECT {} FROM {}{})", text, condition.substr(0, 2),
                         pick({"IN", "NOT IN", "< ALL", "= ALL", ">= ANY", "< ANY", "<> ANY"}), condition.substr(5),
                         inner.name, generate_where(inner.columns, 50));
    return fmt::format("{} WHERE {}EXISTS (SELECT FROM {} WHERE {} AND {})", text, pick({"", "NOT "}), inner.name,
                       condition,
                       draw_percent(50) ? "true" : generate_condition(draw_percent(70) ? inner.columns : columns));
  }

  std::string generate_order(size_t column_count) {
    std::string text;
    for (size_t position = 1; position <= column_count; ++position)
      text += fmt::format("{} {}{}", position == 1 ? " ORDER BY" : ",", position,
                          pick({"", "", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"}));
    if (draw_percent(50)) text += fmt::format(" LIMIT {}", draw_below(8));
    if (draw_percent(15)) text += fmt::format(" OFFSET {}", draw_below(4));
    return text;
  }

  void select_rows() {
    GeneratedColumns columns;
    const std::string source = generate_source(columns);
    std::erase_if(columns, [](const GeneratedColumn& column) { return !column.is_canonical; });
    if (columns.empty() || draw_percent(25))
      return emit("SELECT *" + source + (source.contains("JOIN") ? "" : pick({"", "", " FOR UPDATE"})));
    const size_t first = draw_below(2) * draw_below(columns.size());
    const auto selected =
        std::span(columns).subspan(first, 1 + draw_below(std::min<size_t>(3, columns.size() - first)));
    const std::string distinct = draw_percent(20) ? "DISTINCT " : "";
    emit("SELECT " + distinct + join_names(selected) + source + generate_order(selected.size()), {.is_ordered = true});
  }

  void select_expressions() {
    GeneratedColumns columns;
    const std::string source = generate_source(columns);
    const Category category = pick(columns).category;
    emit("SELECT " + generate(category, 2, Mode::infallible, columns) + source);
  }

  std::string generate_aggregate(const GeneratedColumn& column) {
    std::vector<std::string> patterns{"count(*)", "count({})", "count(DISTINCT {})",
                                      "count(*) FILTER (WHERE {} IS NULL)"};
    if (column.category == 'i' || column.category == 'n')
      patterns.append_range(std::array{"sum({})", "avg({})", "sum({}) + count(*)"});
    if (column.category == 'b') patterns.append_range(std::array{"bool_and({})", "bool_or({})"});
    if (column.is_canonical && std::string_view("insdt").contains(column.category))
      patterns.append_range(std::array{"min({})", "max({})"});
    return fmt::format(fmt::runtime(pick(patterns)), column.name);
  }

  void select_groups() {
    GeneratedColumns columns;
    const std::string source = generate_source(columns);
    std::string aggregates = generate_aggregate(pick(columns));
    aggregates += ", " + generate_aggregate(pick(columns));
    const GeneratedColumn& key = pick(columns);
    if (!key.is_canonical || draw_percent(30)) return emit("SELECT " + aggregates + source);
    const std::string having = draw_percent(30) ? " HAVING count(*) > 1" : "";
    emit(fmt::format("SELECT {0}, {1}{2} GROUP BY {0}{3}{4}", key.name, aggregates, source, having, generate_order(1)),
         {.is_ordered = true});
  }

  void select_constant() {
    const bool is_ill_typed = draw_percent(20);
    const Category category = draw_category();
    const int depth = 1 + static_cast<int>(draw_below(is_ill_typed ? 1 : 3));
    // PostgreSQL evaluates stable functions, such as casts from text to date, after all immutable ones.
    emit("SELECT " + generate(category, depth, is_ill_typed ? Mode::ill_typed : Mode::fallible, {}),
         {.has_unordered_errors = depth > 1, .is_ill_typed = is_ill_typed});
  }

  void add_statement() {
    const GeneratedTable& table = pick(tables_);
    const size_t ticket = draw_below(100);
    if (ticket < 14) return insert_values(table, 1 + draw_below(2) * draw_below(3));
    if (ticket < 16) return insert_series(table);
    if (ticket < 26) return update_rows(table);
    if (ticket < 29) return delete_rows(table);
    if (ticket < 52) return select_rows();
    if (ticket < 59) return select_expressions();
    return ticket < 70 ? select_groups() : select_constant();
  }

  void add_transaction_block() {
    emit("BEGIN ISOLATION LEVEL " + pick({"READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"}));
    for (size_t count = 1 + draw_below(6); count > 0; --count) {
      const size_t first = statements_.size();
      add_statement();
      // An error that only one side raises would abort only that side's block.
      if (statements_[first].is_ill_typed) statements_.pop_back();
    }
    emit(pick({"COMMIT", "COMMIT", "ROLLBACK"}));
    if (draw_percent(10)) create_index(tables_[draw_below(tables_.size())]);
  }

  std::vector<GeneratedTable> tables_;
  std::vector<GeneratedStatement> statements_;
};

}  // namespace

std::vector<GeneratedStatement> generate_script(uint64_t seed, size_t statement_count) {
  return ScriptGenerator(seed).generate_all(statement_count);
}

}  // namespace faultline::test
