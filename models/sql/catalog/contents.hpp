#pragma once

#include <faultline/models/sql/catalog/catalog.hpp>
#include <faultline/models/storage/table_plan.hpp>

namespace faultline::sql {

// One database outside any run. A copy shares the rows.
struct Contents {
  // The result is sorted by key.
  const store::Rows& get_rows(ObjectId relation) const;
  void set_rows(ObjectId relation, store::Rows sorted_rows);
  // The sequences' relation comes first, if there is a sequence.
  std::vector<const Relation*> get_relations() const;

  // Returns the tables of the store, with their tablets and files.
  std::vector<store::TablePlan> make_table_plans() const;

  Catalog catalog;
  std::map<ObjectId, std::shared_ptr<const store::Rows>> rows;  // By relation.
};

// Returns the name of the table or index that a tablet with `range` belongs to.
std::string get_tablet_owner(const Contents& contents, const store::KeyRange& range);
// Returns that name and the range: "account [0x0000, 0x5555)".
std::string describe_tablet(const Contents& contents, const store::KeyRange& range);

// A sequence's row. A sequence without one is at its start.
struct SequenceState {
  static store::Key make_key(const Sequence& sequence);
  static SequenceState decode(const Sequence& sequence, const store::Row& row);
  store::Row encode() const;

  int64_t last_value = 0;
  bool is_called = false;  // `last_value` has been handed out.
};
void set_sequence_state(Contents& contents, const Sequence& sequence, SequenceState state);

}  // namespace faultline::sql
