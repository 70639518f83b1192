// What a power loss or a kill does to files, names and logs.

#include "disk_outcomes.hpp"

namespace faultline::test {
namespace {

const CrashPlan on_ext4{.disk = {.file_system = FileSystem::ext4}};
const CrashPlan with_atomic_sectors{.disk = {.atomic_sectors = true}};

void overwrite_without_sync(Disk& disk) {
  File file = create_durable_file(disk, "....");
  file.write(0, "ab");
  file.write(2, "cd");
}

std::string list_names(Disk& disk) { return std::ranges::fold_left(disk.list(), std::string(), std::plus()); }

}  // namespace

TEST_CASE("a crash keeps, loses or tears each unsynced write", "[contract-13]") {
  CHECK(collect_outcomes(overwrite_without_sync, read_test_file) ==
        Outcomes{"....", "..c.", "..cd", "a...", "a.c.", "a.cd", "ab..", "abc.", "abcd"});
}

TEST_CASE("a kill keeps every write, still unsynced", "[contract-13]") {
  CHECK(collect_outcomes(overwrite_without_sync, read_test_file, {{FaultKind::kill}}) == Outcomes{"abcd"});
  CHECK(collect_outcomes(overwrite_without_sync, read_test_file, {{FaultKind::kill, FaultKind::crash}}).size() == 9);
  CHECK(collect_outcomes(overwrite_without_sync, read_test_file, {{FaultKind::wipe}}) == Outcomes{""});
}

TEST_CASE("an unsynced append can leave zeros or garbage at the new length, except on ext4", "[contract-28]") {
  const auto append = [](Disk& disk) {
    File file = create_durable_file(disk, "old");
    file.append("aaaa");
    file.append("bbbb");
  };
  const auto classify = [](Disk& disk) -> std::string {
    const std::string contents = read_test_file(disk);
    if (!contents.starts_with("old") || contents.size() > 11) return "synced data damaged";
    if (std::string_view("oldaaaabbbb").starts_with(contents)) return "prefix";
    if (contents.size() < 11) return "short and damaged";
    return contents.find_first_not_of(std::string_view("ab\0", 3), 3) == std::string::npos ? "zeros" : "garbage";
  };
  CHECK(collect_outcomes(append, classify) == Outcomes{"prefix", "short and damaged", "zeros", "garbage"});
  CHECK(collect_outcomes(append, classify, on_ext4) == Outcomes{"prefix"});
}

TEST_CASE("a write to preallocated space leaves no garbage, even if a power loss undoes the preallocation") {
  const auto write = [](Disk& disk) {
    File file = create_durable_file(disk, "old");
    file.truncate(7);
    file.write(3, "aa");
  };
  const auto show_zeros = [](Disk& disk) {
    std::string contents = read_test_file(disk);
    std::ranges::replace(contents, '\0', '_');
    return contents;
  };
  CHECK(collect_outcomes(write, show_zeros) == Outcomes{"old", "olda", "oldaa", "old____", "olda___", "oldaa__"});
}

TEST_CASE("a long append persists as a prefix on ext4", "[contract-29]") {
  const auto append = [](Disk& disk) { create_durable_file(disk, "").append(std::string(2000, 'x')); };
  const auto classify = [](Disk& disk) {
    return read_test_file(disk).find_first_not_of('x') == std::string::npos ? "prefix" : "hole";
  };
  CHECK(collect_outcomes(append, classify) == Outcomes{"prefix", "hole"});
  CHECK(collect_outcomes(append, classify, on_ext4) == Outcomes{"prefix"});
}

TEST_CASE("with atomic sectors a write tears only at sector boundaries", "[contract-29]") {
  CHECK(collect_outcomes(overwrite_without_sync, read_test_file, with_atomic_sectors) ==
        Outcomes{"....", "..cd", "ab..", "abcd"});

  const auto overwrite = [](Disk& disk) {
    create_durable_file(disk, std::string(1024, '.')).write(0, std::string(1024, 'x'));
  };
  const auto count_new_bytes = [](Disk& disk) { return std::to_string(std::ranges::count(read_test_file(disk), 'x')); };
  CHECK(collect_outcomes(overwrite, count_new_bytes, with_atomic_sectors) == Outcomes{"0", "512", "1024"});
  CHECK(collect_outcomes(overwrite, count_new_bytes).size() > 10);
}

TEST_CASE("a new name is durable only after a directory sync, or a file sync on ext4", "[contract-29]") {
  const auto create = [](Disk& disk) { disk.open("a").sync(); };
  CHECK(collect_outcomes(create, list_names) == Outcomes{"", "a"});
  CHECK(collect_outcomes(create, list_names, on_ext4) == Outcomes{"a"});
  CHECK(collect_outcomes(create, list_names, {{FaultKind::kill}}) == Outcomes{"a"});
  CHECK(collect_outcomes([](Disk& disk) { create_durable_file(disk, ""); }, list_names) == Outcomes{"file"});
}

TEST_CASE("changes to different names persist in any order, except on ext4", "[contract-29]") {
  const auto create_two = [](Disk& disk) {
    disk.open("a");
    disk.open("b");
  };
  CHECK(collect_outcomes(create_two, list_names) == Outcomes{"", "a", "b", "ab"});
  CHECK(collect_outcomes(create_two, list_names, on_ext4) == Outcomes{"", "a", "ab"});
}

TEST_CASE("changes to one name persist in order, so a rotation loses no synced file", "[contract-29]") {
  const auto rotate = [](Disk& disk) {
    create_durable_file(disk, "data");
    disk.rename("file", "old");
    disk.open("file");
  };
  const auto read_both = [](Disk& disk) { return disk.open("old").read() + "/" + read_test_file(disk); };
  CHECK(collect_outcomes(rotate, read_both) == Outcomes{"/data", "data/"});
}

TEST_CASE("replacing a file by rename needs both syncs, or only the directory's on ext4", "[contract-29]") {
  const auto replace = [](bool syncs_file, bool syncs_directory, const CrashPlan& plan = {}) {
    const auto write = [=](Disk& disk) {
      create_durable_file(disk, "old");
      disk.open("new").append("new");
      if (syncs_file) disk.open("new").sync();
      disk.rename("new", "file");
      if (syncs_directory) disk.sync_directory();
    };
    const auto classify = [](Disk& disk) {
      const std::string contents = read_test_file(disk);
      return contents == "old" || contents == "new" ? contents : "damaged";
    };
    return collect_outcomes(write, classify, plan);
  };
  CHECK(replace(true, true) == Outcomes{"new"});
  CHECK(replace(true, false) == Outcomes{"new", "old"});
  CHECK(replace(false, true) == Outcomes{"new", "damaged"});
  CHECK(replace(false, true, on_ext4) == Outcomes{"new"});
  CHECK(replace(false, false, on_ext4) == Outcomes{"new", "old"});
}

TEST_CASE("every scenario accepts the parameters file_system and atomic_sectors", "[contract-29]") {
  const Setup setup = [](World& world) {
    const NodeId server = world.add_node("server", [](Node& node) {
      if (node.incarnation() > 1) {
        node.always(node.disk().exists("file"), "durable name");
        return node.always(read_test_file(node.disk()) != "ba", "atomic write");
      }
      File file = node.disk().open("file");
      file.append("aa");
      file.sync();
      file.write(0, "bb");
    });
    world.faults().at(1s, {FaultKind::crash, server, 1s});
  };
  const auto get_violations = [&](Parameters::Values parameters) {
    const ConfiguredScenario configured(scenario("test", setup), {.parameters = std::move(parameters)});
    Outcomes invariants;
    for (uint64_t seed = 1; seed <= 100; ++seed) invariants.insert(configured.run({.seed = seed}).invariant);
    invariants.erase("");
    return invariants;
  };
  CHECK(get_violations({}) == Outcomes{"durable name", "atomic write"});
  CHECK(get_violations({{"file_system", "ext4"}}) == Outcomes{"atomic write"});
  CHECK(get_violations({{"atomic_sectors", "true"}}) == Outcomes{"durable name"});
  CHECK(get_violations({{"file_system", "ext4"}, {"atomic_sectors", "true"}}).empty());
  CHECK_THROWS_AS(get_violations({{"file_system", "zfs"}}), InputError);
}

TEST_CASE("corruption ends a file of records at the damaged record") {
  const auto write = [](Disk& disk) {
    RecordFile records(disk.open("file"));
    for (const char* record : {"a", "b", "c"}) records.append(record);
    records.sync();
  };
  CHECK(collect_outcomes(write, read_test_records, {{FaultKind::corrupt}}) == Outcomes{"", "a", "ab"});
}

TEST_CASE("truncated records never reappear, even if the process that truncated them was killed") {
  Outcomes outcomes;
  const auto setup = [&](World& world) {
    world.add_node("server", [&](Node& node) {
      if (node.incarnation() == 2) world.faults().at(world.now() + 1us, {FaultKind::kill, node.id(), 1ms});
      RecordFile records(node.disk().open("file"));
      if (node.incarnation() == 1) {
        records.sync();
        records.append("a");
        records.append("b");
        node.crash(1ms);
      }
      if (node.incarnation() == 3 && records.recovered().empty()) {
        records.append("c");
        node.crash(1ms);
      }
      if (node.incarnation() == 4) outcomes.insert(read_test_records(node.disk()));
    });
  };
  for (uint64_t seed = 1; seed <= 400; ++seed) require_ok(simulate(setup, {.seed = seed}));
  CHECK(outcomes.contains("c"));
  CHECK(!outcomes.contains("cb"));
}

TEST_CASE("opening a record file does not sync its user's own truncation") {
  const auto clear = [](Disk& disk) {
    RecordFile records(disk.open("file"));
    records.append("old");
    records.sync();
    disk.open("file").truncate(0);
    const RecordFile reopened(disk.open("file"));
  };
  CHECK(collect_outcomes(clear, read_test_records) == Outcomes{"", "old"});
}

TEST_CASE("compaction of a log is durable only after a sync") {
  const auto compact = [](bool syncs) {
    const auto write = [=](Disk& disk) {
      auto& log = disk.open_log<char>("log");
      log.append('a');
      log.append('b');
      log.sync();
      log.replace('S');
      if (syncs) log.sync([] {});
      log.append('c');
    };
    return collect_outcomes(write, read_test_log);
  };
  CHECK(compact(true) == Outcomes{"S", "Sc"});
  CHECK(compact(false) == Outcomes{"ab", "abS", "abSc"});
}

TEST_CASE("a stall delays the blocking and asynchronous syncs that are in progress", "[contract-35]") {
  std::vector<Duration> end_times;
  require_ok(simulate([&](World& world) {
    const auto workload = [&](Node& node) {
      File file = node.disk().open("file");
      file.sync([&] { end_times.push_back(node.now()); });
      file.sync();
      end_times.push_back(node.now());
    };
    const NodeId client = world.add_client("client", workload, {.disk = {.sync = {1s}}});
    world.faults().at(500ms, {FaultKind::disk_stall, client, 5s});
  }));
  CHECK(end_times == std::vector<Duration>{5500ms, 5500ms});
}

TEST_CASE("fault profiles can see unsynced writes and a sync in progress, and make a crash lose everything") {
  std::vector<std::pair<bool, bool>> states;
  require_ok(run_client([&](Node& node) {
    Disk& disk = node.disk();
    const auto record_state = [&] { states.emplace_back(disk.has_unsynced_writes(), disk.is_sync_in_progress()); };
    auto& log = disk.open_log<int>("log");
    record_state();
    log.append(1);
    record_state();
    log.sync([] {});
    record_state();
    node.sleep(1s);
    record_state();
  }));
  CHECK(states == std::vector<std::pair<bool, bool>>{{false, false}, {true, false}, {true, true}, {false, false}});

  const auto write = [](Disk& disk) {
    overwrite_without_sync(disk);
    disk.samples_total_loss = true;
  };
  CHECK(collect_outcomes(write, read_test_file) == Outcomes{"...."});
}

}  // namespace faultline::test
