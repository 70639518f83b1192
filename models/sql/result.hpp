#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <faultline/models/sql/types/value.hpp>

namespace faultline::sql {

struct ResultColumn {
  std::string name;
  Type type;
};

// The reply to one statement.
struct Result {
  // Returns PostgreSQL's command tag, such as "INSERT 0 3".
  std::string format_command_tag() const;

  std::string_view command;           // Such as "INSERT". It refers to static storage.
  std::optional<uint64_t> row_count;  // The rows that a query returned or that a write affected.
  // Null unless the statement returns rows.
  std::shared_ptr<const std::vector<ResultColumn>> columns;
  std::vector<Tuple> rows;
};

}  // namespace faultline::sql
