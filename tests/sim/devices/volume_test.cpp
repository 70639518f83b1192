// Paged file contents, directory trees and disk images.

#include <faultline/devices/volume.hpp>

#include "disk_outcomes.hpp"

namespace faultline::test {
namespace {

using InodePointer = std::shared_ptr<Inode>;

InodePointer add_entry(const InodePointer& directory, const std::string& name, InodeType type = InodeType::file) {
  Volume& volume = directory->get_volume();
  InodePointer inode = volume.create_inode(name, {.type = type});
  REQUIRE(volume.link({directory, name}, inode) == IoStatus::ok);
  return inode;
}

// Formats a directory as "name=contents subdirectory(...)".
std::string format_directory(const Inode& directory) {
  std::string text;
  for (const auto& [name, inode] : directory.directory->entries) {
    text += (text.empty() ? "" : " ") + name;
    if (inode->directory != nullptr) text += "(" + format_directory(*inode) + ")";
    if (inode->get_size() > 0) text += "=" + inode->get_contents().read(0, UINT64_MAX);
  }
  return text;
}

// The trees that a power loss can leave after `change`, which is given the durable, empty directories "a" and "b".
Outcomes collect_trees(const std::function<void(Volume&, const InodePointer&, const InodePointer&)>& change,
                       const CrashPlan& plan = {}) {
  const auto write = [&](Disk& disk) {
    Volume& volume = disk.get_volume();
    const InodePointer first = add_entry(volume.get_root(), "a", InodeType::directory);
    const InodePointer second = add_entry(volume.get_root(), "b", InodeType::directory);
    volume.sync_immediately();
    change(volume, first, second);
  };
  return collect_outcomes(write, [](Disk& disk) { return format_directory(*disk.get_volume().get_root()); }, plan);
}

}  // namespace

TEST_CASE("paged contents equal a string under random writes, and copies do not change") {
  SplitMix64 random(1);
  FileContents contents;
  std::string expected;
  for (int step = 0; step < 3000; ++step) {
    const FileContents copy = contents;
    const std::string expected_copy = expected;
    const uint64_t granularity = random.next() % 2 == 0 ? 1 : 2048;
    const uint64_t offset = random.next() % 30'000 / granularity * granularity;
    const uint64_t length = random.next() % 10'000 / granularity * granularity;
    const uint64_t operation = random.next() % 4;
    if (operation == 0 || expected.size() < offset + length) {
      contents.resize(offset + length);
      expected.resize(offset + length);
    }
    const std::string bytes(length, operation == 3 ? static_cast<char>(step) : '\0');
    if (operation == 1) contents.write_zeros(offset, length);
    if (operation > 1) contents.write(offset, bytes);
    if (operation > 0) expected.replace(offset, length, bytes);
    const uint64_t start = random.next() % (expected.size() + 1);
    REQUIRE((contents.read(0, UINT64_MAX) == expected &&
             contents.read(start, length) == expected.substr(start, length) &&
             copy.read(0, UINT64_MAX) == expected_copy));
  }
}

TEST_CASE("holes and written zeros take no pages") {
  FileContents contents;
  contents.resize(uint64_t{1} << 32);
  contents.write(0, std::string(1 << 20, '\0'));
  contents.write(uint64_t{1} << 31, "x");
  CHECK(contents.get_pages().size() == 1);
}

TEST_CASE("each directory is synced separately, except on ext4") {
  const auto change = [](Volume&, const InodePointer& first, const InodePointer& second) {
    add_entry(first, "x");
    add_entry(second, "y");
    second->sync();
  };
  CHECK(collect_trees(change) == Outcomes{"a() b(y)", "a(x) b(y)"});
  CHECK(collect_trees(change, {.disk = {.file_system = FileSystem::ext4}}) == Outcomes{"a(x) b(y)"});
}

TEST_CASE("a synced directory is lost with its files until its parent is synced") {
  CHECK(collect_trees([](Volume&, const InodePointer& first, const InodePointer&) {
          const InodePointer directory = add_entry(first, "d", InodeType::directory);
          add_entry(directory, "x");
          directory->sync();
        }) == Outcomes{"a() b()", "a(d(x)) b()"});
}

TEST_CASE("a file that moves between directories keeps exactly one name") {
  CHECK(collect_trees([](Volume& volume, const InodePointer& first, const InodePointer& second) {
          add_entry(first, "x");
          first->sync_immediately();
          volume.rename({first, "x"}, {add_entry(second, "d", InodeType::directory), "y"});
          volume.unlink({volume.get_root(), "a"});
        }) == Outcomes{"a(x) b()", "a(x) b(d())", "a() b(d(y))", "b(d(y))"});
}

TEST_CASE("a sync of the target directory of a move makes the creation in the source directory durable") {
  CHECK(collect_trees([](Volume& volume, const InodePointer& first, const InodePointer& second) {
          add_entry(first, "x");
          volume.rename({first, "x"}, {second, "y"});
          second->sync();
        }) == Outcomes{"a() b(y)"});
}

TEST_CASE("lost directory renames leave no cycle") {
  CHECK(collect_trees([](Volume& volume, const InodePointer& first, const InodePointer& second) {
          const InodePointer inner = add_entry(first, "d", InodeType::directory);
          volume.sync_immediately();
          volume.rename({first, "d"}, {second, "d"});
          volume.rename({volume.get_root(), "a"}, {inner, "a"});
        }) == Outcomes{"a(d()) b()", "a() b(d())", "b(d(a()))"});
}

TEST_CASE("a sync of the volume makes every file and hard link durable") {
  CHECK(collect_trees([](Volume& volume, const InodePointer& first, const InodePointer& second) {
          const InodePointer file = add_entry(first, "x");
          volume.link({second, "y"}, file);
          file->submit({0, "data"}, false);
          CHECK(file->link_count == 2);
          volume.sync();
          CHECK_FALSE(volume.get_disk().has_unsynced_writes());
        }) == Outcomes{"a(x=data) b(y=data)"});
}

TEST_CASE("runs that start from an image find it durable and do not change it") {
  DiskImage image;
  collect_trees(
      [&](Volume& volume, const InodePointer& first, const InodePointer& second) {
        const InodePointer file = add_entry(first, "x");
        file->submit({0, "1"}, false);
        volume.link({second, "y"}, file);
        image = volume.save_image();
      },
      {.seed_count = 1});
  const auto write = [&](Disk& disk) {
    disk.get_volume().load_image(image);
    CHECK(format_directory(*disk.get_volume().get_root()) == "a(x=1) b(y=1)");
    disk.get_volume().list_named_files().front()->submit({0, "2"}, false);
  };
  CHECK(collect_outcomes(write, [](Disk& disk) { return format_directory(*disk.get_volume().get_root()); }) ==
        Outcomes{"a(x=1) b(y=1)", "a(x=2) b(y=2)"});
}

}  // namespace faultline::test
