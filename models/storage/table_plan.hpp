#pragma once

#include <faultline/models/placement/presplit.hpp>
#include <faultline/models/storage/versioned_rows.hpp>

namespace faultline::store {

// The time of the versions that exist at the start of a run.
inline constexpr HybridTime initial_time = 1;

// A table as it exists at the start of a run.
struct TablePlan {
  Table table;
  std::vector<placement::KeyRange> tablets;  // From presplit_into or presplit_at.
  Rows rows;                                 // In any order.
  // Instead of `rows`: one nonempty or null file for each tablet, at `initial_time`. Runs share them without copying.
  std::vector<Shared<RowFile>> files;
};

}  // namespace faultline::store
