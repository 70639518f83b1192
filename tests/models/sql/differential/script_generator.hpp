#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace faultline::test {

struct GeneratedStatement {
  std::string ysql;
  std::string postgres;     // The same without YSQL's sharding clauses.
  bool is_ordered = false;  // Its ORDER BY determines the order of the rows.
  // It may fail for several rows or constraints, and which of those errors is raised depends on the plan.
  bool has_unordered_errors = false;
  // Its operands have random types, so it may have several errors, or need an overload that only PostgreSQL has.
  bool is_ill_typed = false;
};

// Returns a random schema, and then writes and queries, `statement_count` statements in all. Their results do not
// depend on the plan, except as their fields say.
std::vector<GeneratedStatement> generate_script(uint64_t seed, size_t statement_count);

}  // namespace faultline::test
