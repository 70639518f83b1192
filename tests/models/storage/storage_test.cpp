#include <map>

#include <faultline/models/storage/evaluation.hpp>
#include <faultline/models/storage/tablet_data.hpp>
#include <faultline/models/transactions/status_tablet/wait_graph.hpp>

#include "support/stores.hpp"
#include "support/test.hpp"

namespace faultline::store {
namespace {

Key make_key(int64_t id) { return test::range_table.key({id}); }
TxnId make_txn(HybridTime start) { return {start, 1, 1}; }

WriteRows make_intents(const TxnId& txn, std::initializer_list<int64_t> ids, int64_t value) {
  WriteRows write{txn};
  for (const int64_t id : ids) write.locks.rows.push_back({make_key(id), Lock::update, true, Row::of(value)});
  return write;
}

}  // namespace

TEST_CASE("bytes compare as strings do, on both sides of the inline size") {
  SplitMix64 random(1);
  const auto draw = [&] {
    std::string text(random.below(11), '\0');
    for (char& byte : text) byte = "\0\0\0\1\xff"[random.below(5)];
    return text;
  };
  for (int round = 0; round < 20'000; ++round) {
    const std::string first = draw();
    const std::string second = round % 2 == 0 ? draw() : first.substr(0, 8) + draw();
    const bool agree = (Bytes(first) < Bytes(second)) == (first < second) &&
                       (Bytes(first) == Bytes(second)) == (first == second) && Bytes(first).str() == first;
    REQUIRE(agree);
  }
}

TEST_CASE("a key identifies its table, and a split key never divides a hash code") {
  const Table statements(3, placement::parse_key_spec("account_no HASH, txn_ts DESC"));
  const Key older = statements.key({"ACC0004242", 1});
  const Key newer = statements.key({"ACC0004242", 2});
  CHECK(newer < older);
  CHECK(newer.to_split_key() == older.to_split_key());
  CHECK(newer.describe() == "t3:0x27c2(\"ACC0004242\",2)");
  CHECK(statements.get_prefix_range_of({"ACC0004242"}).contains(older));
  CHECK_FALSE(statements.get_prefix_range_of({"ACC000424"}).contains(older));
  CHECK_FALSE(test::range_table.all().overlaps(statements.all()));
  CHECK(Row::of(5).concatenate(Row::of(-7)).add_to_first_column(300).numbers() == std::vector<int64_t>{305, -7});
}

TEST_CASE("versioned rows agree with a reference map through flushes and garbage collection") {
  SplitMix64 random(GENERATE(1, 2, 3));
  VersionedRows rows(RowFiles{test::range_table.all()});
  std::map<int64_t, std::map<HybridTime, Row>> plain;
  for (HybridTime now = 100; now < 3000; ++now) {
    const auto id = static_cast<int64_t>(random.below(20));
    const Row row = random.below(3) == 0 ? Row() : Row::of(static_cast<int64_t>(now));
    rows.insert({make_key(id), now, 0, now, row});
    plain[id][now] = row;
    if (random.below(10) == 0) rows.flush(now - 50);
    if (random.below(300) == 0) rows.compact(now - 50);

    const HybridTime time = now - random.below(50);
    const auto read_id = static_cast<int64_t>(random.below(20));
    const auto& versions = plain[read_id];
    const auto after = versions.upper_bound(time);
    const VisibleVersion seen = rows.read(make_key(read_id), {time, now, now});
    REQUIRE(seen.row() == (after == versions.begin() ? Row() : std::prev(after)->second));
    REQUIRE(seen.uncertain_time == (after == versions.end() ? 0 : versions.rbegin()->first));

    if (now % 16 != 0) continue;
    VersionedRows::Cursor cursor;
    Key key = rows.find_key_at_or_after(make_key(read_id), &cursor);
    REQUIRE(key == rows.find_key_at_or_after(make_key(read_id)));
    while (key < rows.flushed().range.end) {
      REQUIRE(rows.read(key, {time, now, now}, &cursor).row() == rows.read(key, {time, now, now}).row());
      const Key expected = rows.find_key_after(key);
      key = rows.find_key_after(key, &cursor);
      REQUIRE(key == expected);
    }
  }
  rows.compact(2950);
  CHECK(rows.flushed().files.front()->versions.size() <= 50 + 20);
}

TEST_CASE("the uncertainty of a version depends on the write time of its intent") {
  const ReadWindow window{.read_time = 10, .global_limit = 30, .local_limit = 20};
  CHECK(window.is_uncertain(15, 15));
  CHECK_FALSE(window.is_uncertain(25, 25));
  CHECK(window.is_uncertain(25, 20));
  CHECK_FALSE(window.is_uncertain(31, 5));
  CHECK_FALSE(window.is_uncertain(10, 5));
}

TEST_CASE("row locks conflict as PostgreSQL's do, and blind writes coexist") {
  const std::array modes{Lock::key_share, Lock::share, Lock::no_key_update, Lock::update};
  for (size_t first = 0; first < modes.size(); ++first)
    for (size_t second = 0; second < modes.size(); ++second)
      CHECK(conflicts(modes[first], modes[second]) == (first + second >= 3));
  CHECK_FALSE(conflicts(Lock::blind_write, Lock::blind_write));
  CHECK(conflicts(Lock::blind_write, Lock::share));
  CHECK(conflicts(Lock::blind_write, Lock::update));

  const Locks scan{.ranges = {{{make_key(2), make_key(5)}, Lock::share}}};
  CHECK(scan.conflicts_with(make_intents({}, {4}, 0).locks));
  CHECK_FALSE(scan.conflicts_with(make_intents({}, {1, 5}, 0).locks));
}

TEST_CASE("a cached pending status serves a read only if it is fresh or beyond the global limit") {
  const VersionedRows rows(RowFiles{test::range_table.all()});
  const auto needs_status_request = [&](HybridTime pending_until, uint64_t status_sequence_number) {
    Intents intents;
    intents.add(make_txn(1), 0, make_intents({}, {1}, 7).locks, 5);
    intents.begin()->cached_status.update(TxnState::pending, pending_until, status_sequence_number, 0);
    Blockers blockers;
    read_snapshot({.window = {10, 30, 20}, .operations = {{make_key(1)}}}, 100, rows, intents, blockers);
    return !blockers.empty();
  };
  CHECK(needs_status_request(29, 99));
  CHECK_FALSE(needs_status_request(30, 99));
  CHECK(needs_status_request(9, 101));
  CHECK_FALSE(needs_status_request(10, 101));
}

TEST_CASE("a tablet recovers from a crash at any log index") {
  const StorageOptions options{
      .memtable_version_limit = GENERATE(2U, 5U), .flush_interval_entries = GENERATE(2U, 7U), .retention = 0s};
  std::vector<std::variant<WriteRows, ResolveIntents>> log(1);
  for (int64_t round = 1; round <= 12; ++round) {
    const TxnId txn = make_txn(log.size());
    log.emplace_back(make_intents(txn, {1, 2, 3, 10 + round}, round));
    log.emplace_back(make_intents({}, {4}, round));
    log.emplace_back(ResolveIntents{txn, round % 4 == 0 ? 0 : log.size()});
  }
  const auto replay = [&](const PlantedBugs& bug, const TabletFiles& files, size_t last) {
    TabletData data(options, bug, files);
    for (uint64_t index = files.intents_index + 1; index <= last; ++index) {
      std::visit([&](const auto& entry) { data.apply(entry, {index, index}); }, log[index]);
      data.flush_if_due({index, index});
    }
    return data;
  };
  const auto recovers_at_every_index = [&](const PlantedBugs& bug) {
    const TabletFiles empty = TabletFiles::make_initial(test::range_table.all());
    for (size_t crash = 1; crash < log.size(); ++crash)
      if (replay(bug, replay(bug, empty, crash).files(), crash).rows().get_versions_since(end_of_time) !=
          replay(bug, empty, crash).rows().get_versions_since(end_of_time))
        return false;
    return true;
  };
  CHECK(recovers_at_every_index(PlantedBugs::none()));
  if (options.memtable_version_limit == 2 && options.flush_interval_entries == 2)
    CHECK_FALSE(recovers_at_every_index(PlantedBugs("intent-removal-durable-before-apply")));
}

TEST_CASE("the children of a split share their parent's files until they compact") {
  const StorageOptions options;
  TabletData parent(options, PlantedBugs::none(), TabletFiles::make_initial(test::range_table.all()));
  parent.apply(make_intents({}, {1, 2, 3, 4, 5, 6}, 1), {1, 1});
  WriteRows open = make_intents(make_txn(2), {2, 5}, 9);
  open.request = {1, 2, 2};
  parent.apply(open, {2, 2});
  parent.mark_split({make_key(4)}, {3, 3});
  REQUIRE(parent.rows().find_middle_key() == make_key(4));

  TabletData right(options, PlantedBugs::none(), parent.make_child_files({make_key(4), parent.range().end}));
  CHECK(right.files().rows.files == parent.files().rows.files);
  CHECK(right.rows().get_flushed_bytes() == parent.rows().get_flushed_bytes() / 2);
  CHECK(*right.retries().find(open.request) == StatementStatus::ok);
  right.apply(ResolveIntents{open.txn, 4}, {2, 4});
  right.compact({2, 4});
  CHECK(right.files().rows.files.front()->versions.size() == 4);
  CHECK(right.rows().read(make_key(5), latest_versions).row() == Row::of(9));
}

TEST_CASE("the retry table keeps a result until the client's min_running passes it") {
  WriteRetryTable table;
  table.record_at({1, 10, 10}, StatementStatus::duplicate_key, 10);
  table.record_at({1, 12, 10}, StatementStatus::ok, 12);
  CHECK(*table.find({1, 10, 10}) == StatementStatus::duplicate_key);
  CHECK_FALSE(table.find({2, 10, 10}));
  CHECK_FALSE(table.has_expired({1, 11, 10}, 13));
  table.record_at({1, 14, 12}, StatementStatus::ok, 14);
  CHECK(table.has_expired({1, 11, 10}, 15));
  CHECK(*table.find({1, 12, 10}) == StatementStatus::ok);
  CHECK(table.has_expired({2, 10, 10}, WriteRetryTable::lifetime + 11));
}

TEST_CASE("a probe finds a cycle through any of a waiter's tablets, and its youngest member") {
  using status_tablet::WaitGraph;
  const auto find_victim = [](std::string_view bug) {
    const PlantedBugs bugs(bug);
    WaitGraph graph(bugs);
    graph.report({make_txn(1), 7, 10, {make_txn(3)}}, 10);
    graph.report({make_txn(1), 8, 11, {make_txn(9)}}, 11);
    graph.report({make_txn(3), 7, 12, {make_txn(2)}}, 12);
    WaitGraph::DeadlockDetectionResult result = graph.report({make_txn(2), 7, 13, {make_txn(1)}}, 13);
    while (!result.probes.empty()) result = graph.forward_probe(result.probes.front());
    return result.victim;
  };
  CHECK(find_victim("") == make_txn(3));
  CHECK_FALSE(find_victim("wait-edges-overwritten"));
}

}  // namespace faultline::store
