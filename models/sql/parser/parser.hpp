#pragma once

#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <vector>

#include <faultline/models/placement/key_spec.hpp>

struct PgQuery__Node;

namespace faultline::sql {

// An upper bound on the depth of a parse tree. Deeper statements would overflow a fiber's stack.
inline constexpr int max_nesting_depth = 100;

// The column list of a PRIMARY KEY, a UNIQUE constraint or an index.
struct KeyClause {
  int location = 0;                                        // Of its opening parenthesis.
  std::vector<std::optional<placement::KeyOrder>> orders;  // Unset for a column without HASH, ASC or DESC.
};

// A statement, divided into what PostgreSQL's parser accepts and the clauses that only YSQL has.
struct LiftedStatement {
  bool has_split_clause() const { return tablet_count || !split_points.empty(); }

  std::string text;  // The lifted clauses are replaced with spaces, so all byte offsets are unchanged.
  std::vector<KeyClause> keys;
  std::optional<int> tablet_count;  // SPLIT INTO.
  std::string split_points;         // SPLIT AT, as a VALUES statement; empty if there is none.
};

// The token pass. Throws SqlError: 54001 if `statement` may be nested more than max_nesting_depth levels deep, 22021 if
// it is not UTF-8, and 42601 for a lexical error.
LiftedStatement lift_clauses(std::string_view statement);

// The parse tree of one statement.
class ParsedStatement {
 public:
  // Throws SqlError, also if `statement` holds several statements.
  explicit ParsedStatement(std::string_view statement);

  // Returns null if the text has only comments and white space.
  const PgQuery__Node* get_root() const { return root_; }
  const LiftedStatement& get_clauses() const { return clauses_; }

 private:
  LiftedStatement clauses_;
  std::pmr::monotonic_buffer_resource arena_;
  const PgQuery__Node* root_ = nullptr;
};

}  // namespace faultline::sql
