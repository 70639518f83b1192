#include <fmt/ranges.h>

#include <faultline/models/sql/catalog/contents.hpp>

namespace faultline::sql {
namespace {

const Relation* find_owner(const Contents& contents, const store::KeyRange& range) {
  for (const Relation* relation : contents.get_relations())
    if (relation->get_range().overlaps(range)) return relation;
  return nullptr;
}

std::string format_boundary(const Relation& relation, const store::Key& key, bool is_start) {
  const store::KeyRange all = relation.get_range();
  if (key <= all.start || key >= all.end)
    return relation.is_hashed ? (is_start ? "0x0000" : "0x10000") : is_start ? "start" : "end";
  const std::string bytes = key.str();
  if (relation.is_hashed)
    return fmt::format("{:#06x}", placement::decode_hash_code(bytes.substr(relation.prefix.size())));
  std::vector<std::string> literals;
  for (const Value& value : relation.decode_key(bytes))
    literals.push_back(format_literal(value, relation.key[literals.size()].expression->type));
  return fmt::format("({})", fmt::join(literals, ", "));
}

void add_tablet(store::TablePlan& plan, const std::string& start_key) {
  const std::string start = plan.tablets.empty() ? "" : start_key.substr(1);
  if (!plan.tablets.empty()) plan.tablets.back().end = start;
  plan.tablets.push_back({start, ""});
}

void append_versions(store::Versions& versions, const store::Rows& rows, const store::KeyRange& range) {
  const auto first = std::ranges::lower_bound(rows, range.start, {}, &store::KeyedRow::key);
  const auto end = std::ranges::lower_bound(rows, range.end, {}, &store::KeyedRow::key);
  if (versions.empty()) versions.reserve(end - first);
  for (const store::KeyedRow& row : std::span(first, end))
    versions.push_back({row.key, store::initial_time, 0, store::initial_time, row.row});
}

}  // namespace

const store::Rows& Contents::get_rows(ObjectId relation) const {
  static const store::Rows no_rows;
  const auto found = rows.find(relation);
  return found != rows.end() ? *found->second : no_rows;
}

void Contents::set_rows(ObjectId relation, store::Rows sorted_rows) {
  rows[relation] = std::make_shared<const store::Rows>(std::move(sorted_rows));
}

std::vector<const Relation*> Contents::get_relations() const {
  std::vector<const Relation*> relations;
  if (!catalog.sequences.empty()) relations.push_back(&get_sequence_relation());
  for (const auto& [id, table] : catalog.tables)
    for (const Relation& relation : table.relations) relations.push_back(&relation);
  return relations;
}

std::vector<store::TablePlan> Contents::make_table_plans() const {
  std::vector<const Relation*> relations = get_relations();
  std::ranges::sort(relations, {}, &Relation::prefix);
  std::vector<store::TablePlan> plans;
  std::vector<std::vector<store::Versions>> versions;  // By plan and tablet.
  for (const Relation* relation : relations) {
    if (plans.empty() || plans.back().table.id() != relation->store_table) {
      plans.push_back({relation->make_store_table()});
      versions.emplace_back();
    }
    store::KeyRange range = relation->get_range();
    for (size_t tablet = 0; tablet <= relation->split_keys.size(); ++tablet) {
      if (relation->store_table != colocated_store_table || plans.back().tablets.empty()) {
        add_tablet(plans.back(), range.start.str());
        versions.back().emplace_back();
      }
      const store::Key end = tablet < relation->split_keys.size()
                                 ? store::Key(relation->prefix + relation->split_keys[tablet])
                                 : range.end;
      append_versions(versions.back().back(), get_rows(relation->id), {std::exchange(range.start, end), end});
    }
  }
  for (size_t index = 0; index < plans.size(); ++index)
    for (store::Versions& tablet : versions[index])
      plans[index].files.emplace_back(tablet.empty() ? nullptr : new store::RowFile(std::move(tablet)));
  return plans;
}

std::string get_tablet_owner(const Contents& contents, const store::KeyRange& range) {
  const Relation* relation = find_owner(contents, range);
  if (relation == nullptr) return range.describe();
  if (relation->store_table == colocated_store_table) return "colocated tables";
  const auto table = contents.catalog.tables.find(relation->id);
  return table != contents.catalog.tables.end() ? table->second.name : relation->name;
}

std::string describe_tablet(const Contents& contents, const store::KeyRange& range) {
  const Relation* relation = find_owner(contents, range);
  std::string owner = get_tablet_owner(contents, range);
  if (relation == nullptr || relation->store_table == colocated_store_table || relation->id == 0) return owner;
  return fmt::format("{} [{}, {})", owner, format_boundary(*relation, range.start, true),
                     format_boundary(*relation, range.end, false));
}

store::Key SequenceState::make_key(const Sequence& sequence) {
  return get_sequence_relation().encode_row_id({sequence.id});
}

SequenceState SequenceState::decode(const Sequence& sequence, const store::Row& row) {
  if (row.empty()) return {sequence.start};
  const std::vector<int64_t> numbers = row.numbers();
  return {numbers[0], numbers[1] != 0};
}

store::Row SequenceState::encode() const {
  return store::Row::of(last_value).concatenate(store::Row::of(is_called ? 1 : 0));
}

void set_sequence_state(Contents& contents, const Sequence& sequence, SequenceState state) {
  const ObjectId relation = get_sequence_relation().id;
  store::Rows rows = contents.get_rows(relation);
  const store::Key key = SequenceState::make_key(sequence);
  auto row = std::ranges::lower_bound(rows, key, {}, &store::KeyedRow::key);
  if (row == rows.end() || row->key != key) row = rows.insert(row, {key});
  row->row = state.encode();
  contents.set_rows(relation, std::move(rows));
}

}  // namespace faultline::sql
