// Usage: durability METHOD
// At its first start, replaces "old" with "new" in a file and syncs by METHOD. At later starts, prints the file.

#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <string_view>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace {

constexpr const char* path = "/data/directory/file";

void create_file(const char* file_path, const char* contents, bool is_synced) {
  const int file = open(file_path, O_WRONLY | O_CREAT, 0600);
  if (write(file, contents, 3) != 3 || (is_synced && fsync(file) != 0)) _exit(1);
}

void replace_contents(std::string_view method) {
  if (method.starts_with("rename")) {
    create_file("/data/temporary", "new", true);
    rename("/data/temporary", path);
    if (method == "rename-and-sync-directory") fsync(open("/data/directory", O_RDONLY));
    return;
  }
  const int file = open(path, O_RDWR | (method == "O_DSYNC" ? O_DSYNC : 0));
  if (method.starts_with("mmap")) {
    void* memory = mmap(nullptr, 3, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    std::memcpy(memory, "new", 3);
    if (method == "mmap-and-msync") msync(memory, 3, MS_SYNC);
    if (method == "mmap-and-fsync") fsync(file);
    return;
  }
  if (write(file, "new", 3) != 3) _exit(1);
  if (method == "fdatasync") fdatasync(file);
  if (method == "syncfs") syncfs(file);
  if (method == "sync_file_range") sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
}

}  // namespace

int main(int argument_count, char** arguments) {
  if (argument_count != 2) return 2;
  if (mkdir("/data/directory", 0700) == 0) {
    create_file(path, "old", false);
    create_file("/tmp/file", "tmp", true);
    sync();
    usleep(1000);
    replace_contents(arguments[1]);
  } else {
    char contents[4] = {};
    if (read(open(path, O_RDONLY), contents, 3) < 0) return 1;
    std::printf("%s%s\n", contents, access("/tmp/file", F_OK) == 0 ? " with /tmp" : "");
    std::fflush(stdout);
  }
  pause();
}
