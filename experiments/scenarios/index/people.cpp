#include <faultline/experiments/scenarios/index/people.hpp>

namespace faultline::scenarios {
namespace {

using query::Record;

// Emails and cities are few, so that changes collide. Badges are many, so that their index can usually be built.
Record draw_person(Node& node, const PeopleSettings& settings) {
  const auto below = [&](Label name, int bound) { return static_cast<int64_t>(node.random_below(name, bound)); };
  Record person{below("id", 2 * settings.rows), below("email", 3 * settings.rows), below("city", 4),
                below("badge", 20 * settings.rows), below("age", 3)};
  if (person[1] == query::Value(int64_t{3} * settings.rows - 1)) person[1] = {};  // Several rows may have a NULL email.
  return person;
}

void change_person(Node& node, query::Session& session, const Record& values) {
  const uint64_t style = node.random_below("change", 8);
  if (style < 2) {
    session.erase("person", {values[0]});
  } else {
    const size_t column = 1 + style % 4;
    if (!session.update("person", {values[0]}, [&](Record& person) { person[column] = values[column]; }))
      session.insert("person", {values});
  }
}

void check_index(Instrumentation& instrumentation, const query::Relation& index, const std::vector<Record>& people,
                 std::vector<Record> entries) {
  std::vector<Record> expected;
  expected.reserve(people.size());
  for (const Record& person : people) expected.push_back(query::project(person, index.source_columns));
  std::ranges::sort(expected);
  std::ranges::sort(entries);
  const auto describe = [](const Record& record) { return store::Row::of(record).describe(); };

  const auto duplicate = std::ranges::adjacent_find(expected, [](const Record& first, const Record& second) {
    return first.front() == second.front() && first.front() != query::Value();
  });
  const bool has_duplicates = index.is_unique && duplicate != expected.end();
  instrumentation.always(!has_duplicates, "unique-holds", "{} is unique, but two rows have {}", index.name,
                         has_duplicates ? describe({duplicate->front()}) : "");

  const auto [expected_entry, found] = std::ranges::mismatch(expected, entries);
  instrumentation.always(expected_entry == expected.end() && found == entries.end(), "index-agrees", [&] {
    const bool is_missing = found == entries.end() || (expected_entry != expected.end() && *expected_entry < *found);
    return fmt::format("{} {} the entry {}, which {} row gives", index.name, is_missing ? "lacks" : "has",
                       describe(is_missing ? *expected_entry : *found), is_missing ? "a" : "no");
  });
}

}  // namespace

query::TableSpec make_people_table(const PeopleSettings& settings) {
  const int tablets = settings.tablets;
  query::TableSpec table{
      .name = "person",
      .key = settings.hashed ? "id HASH" : "id ASC",
      .columns = {"email", "city", "badge", "age"},
      .tablets = settings.hashed ? tablets : 1,
      .indexes = {{.name = "by_email", .key = "email HASH", .tablets = tablets, .unique = true},
                  {.name = "by_age", .key = "age DESC", .local = settings.hashed},
                  {.name = "by_city", .key = "city ASC", .include = {"age"}, .online = true},
                  {.name = "by_badge", .key = "badge HASH", .tablets = tablets, .unique = true, .online = true}},
      .rows = settings.rows,
      .row = [](int64_t number) { return Record{2 * number, 3 * number, number % 4, 20 * number, number % 3}; }};
  for (int64_t tablet = 1; tablet < tablets && !settings.hashed; ++tablet)
    table.split_at.push_back({tablet * std::max(2 * settings.rows, tablets) / tablets});
  return table;
}

void change_people(Node& node, query::Session& session, const PeopleSettings& settings, Duration max_pause) {
  const auto apply_changes = [&] {
    for (uint64_t left = 1 + node.random_below("changes", 3); left > 0; --left)
      change_person(node, session, draw_person(node, settings));
    if (max_pause == 0ns) return;
    node.sleep(node.random_duration("pause", 0ms, max_pause));
    if (node.random_below("roll-back", 4) == 3) session.roll_back();
  };
  session.transact(apply_changes, settings.isolation);
}

void audit_people(Node& node, query::Session& session, const query::Schema& schema, store::Isolation isolation) {
  const auto& indexes = schema["person"].indexes;
  const query::Relation& index = *indexes[node.random_below("audited", indexes.size())];
  std::vector<Record> people;
  std::vector<Record> entries;
  const auto read_table_and_index = [&] {
    if (!session.can_read(index.name)) return;
    people = session.select({.from = "person"}).rows;
    entries = session.select({.from = index.name, .columns = index.columns}).rows;
  };
  // Read committed takes a snapshot for each statement, so two statements need snapshot isolation.
  session.transact(read_table_and_index, std::max(isolation, store::Isolation::snapshot));
  node.sometimes(index.state_key && !entries.empty(), "an index that was built online is audited");
  check_index(node, index, people, std::move(entries));
}

void check_final_people(World& world, const query::Schema& schema, const store::FinalRows& final_rows) {
  const store::Rows& rows = final_rows.rows;
  const auto is_known = [&](const query::Relation& relation) {
    return std::ranges::all_of(relation.key_ranges,
                               [&](const store::KeyRange& range) { return final_rows.is_known(range); });
  };
  if (!is_known(schema["person"])) return;
  const auto decode_records = [&](const query::Relation& relation) {
    std::vector<Record> records;
    for (const store::KeyRange& range : relation.key_ranges)
      for (const store::KeyedRow& row : rows)
        if (range.contains(row.key)) records.push_back(relation.decode(row));
    return records;
  };
  const store::Row readable = store::Row::of(static_cast<int64_t>(query::IndexState::readable));
  const std::vector<Record> people = decode_records(schema["person"]);
  for (const query::Relation* index : schema["person"].indexes)
    if (is_known(*index) && (!index->state_key || find_row(rows, *index->state_key) == readable))
      check_index(world, *index, people, decode_records(*index));
}

}  // namespace faultline::scenarios
