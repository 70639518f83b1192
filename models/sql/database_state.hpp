#pragma once

#include <faultline/models/sql/catalog/contents.hpp>
#include <faultline/models/sql/database.hpp>

namespace faultline::sql {

struct Database::State {
  DatabaseOptions options;
  Contents contents;  // Of the current database.
  std::string database_name = "yugabyte";
  std::map<std::string, Contents> other_databases;
  ObjectId last_object_id = 0;

  // Each cluster starts at the same simulated time, so these keep timestamps increasing and row ids unique.
  int64_t finished_cluster_count = 0;
  Duration elapsed_time{};

  mutable std::optional<std::vector<store::TablePlan>> table_plans;  // A cache of `contents`.
};

}  // namespace faultline::sql
