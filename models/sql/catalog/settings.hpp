#pragma once

#include <faultline/models/sql/catalog/catalog.hpp>
#include <faultline/models/storage/statement.hpp>

namespace faultline::sql {

struct TransactionMode {
  store::Isolation isolation = store::Isolation::read_committed;
  bool is_read_only = false;
};

// A session's run-time parameters.
struct Settings {
  // Accepts a parameter that cannot change a result, and ignores it. Throws 0A000 for a value that would need other
  // behavior, and for an unknown `name`. Without `value`, it takes the value in `defaults`.
  void set_parameter(std::string_view name, std::optional<std::string_view> value, const Settings& defaults);
  // For SHOW.
  std::string get_parameter(std::string_view name) const;

  SearchPath search_path{"public"};
  TransactionMode default_mode;
  bool is_latin1 = false;  // The encoding of scripts and of COPY's data.
  bool enables_nested_loop = true;
  bool enables_batched_nested_loop = true;
  bool enables_hash_join = true;
  bool enables_index_scan = true;
  size_t join_batch_size = 1024;
  size_t page_row_count = 1024;
};

// Throws 22023 unless `name` is one of SQL's four levels.
store::Isolation parse_isolation(std::string_view name);
std::string_view format_isolation(store::Isolation isolation);

}  // namespace faultline::sql
