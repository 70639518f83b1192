// Exercises the file syscalls in the empty directory that the argument names. The output must be the same on Linux and
// in the simulator, so it leaves out what depends on the user or on the kind of file system.

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "print_result.hpp"

namespace {

void print_contents(const char* path) {
  char bytes[64];
  const int file = open(path, O_RDONLY);
  const ssize_t size = read(file, bytes, sizeof bytes);
  std::printf("%s has %zd bytes: ", path, size);
  for (ssize_t index = 0; index < size; ++index) std::putchar(bytes[index] == '\0' ? '_' : bytes[index]);
  std::putchar('\n');
  close(file);
}

void print_status(const char* path) {
  struct stat status{};
  if (lstat(path, &status) != 0) return print_result(__LINE__, path, -1);
  std::printf("%s: mode %o", path, status.st_mode);
  if (!S_ISDIR(status.st_mode)) std::printf(", size %ld, links %lu", status.st_size, status.st_nlink);
  std::putchar('\n');
}

void print_directory(const char* path) {
  dirent** entries = nullptr;
  const int count = scandir(path, &entries, nullptr, alphasort);
  std::printf("%s lists", path);
  for (int index = 0; index < count; ++index) {
    std::printf(" %s:%d", entries[index]->d_name, entries[index]->d_type);
    std::free(entries[index]);
  }
  std::free(static_cast<void*>(entries));
  std::putchar('\n');
}

int create_file(const char* path, const char* contents) {
  const int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0666);
  if (write(file, contents, std::strlen(contents)) < 0) std::abort();
  return file;
}

template <class Function>
void run_in_child(Function function) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    function();
    std::fflush(stdout);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
}

void test_reads_and_writes() {
  char bytes[16] = {};
  const int file = create_file("data", "hello");
  PRINT(read(file, bytes, 4));
  PRINT(lseek(file, 3, SEEK_END));
  PRINT(write(file, "end", 3));
  PRINT(pwrite(file, "J", 1, 0));
  PRINT(lseek(file, 0, SEEK_CUR));
  PRINT(lseek(file, -100, SEEK_CUR));
  PRINT(lseek(file, 100, SEEK_DATA));
  PRINT(pread(file, bytes, 16, 9));
  PRINT(pread(file, bytes, 1, -1));
  print_contents("data");
  const iovec parts[] = {{bytes, 2}, {bytes + 4, 0}, {bytes + 8, 3}, {bytes + 8, 3}};
  PRINT(preadv(file, parts, 3, 0));
  PRINT(writev(file, parts, 4));
  PRINT(ftruncate(file, 17));
  PRINT(truncate("data", 20));
  PRINT(fallocate(file, FALLOC_FL_KEEP_SIZE, 0, 100));
  PRINT(fallocate(file, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, 1, 2));
  PRINT(posix_fallocate(file, 20, 4));
  print_contents("data");
  PRINT(fsync(file));
  PRINT(fdatasync(file));
  PRINT(sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE));
  PRINT(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED));

  const int appender = open("data", O_WRONLY | O_APPEND | O_DSYNC);
  PRINT(pwrite(appender, "A", 1, 0));
  PRINT(read(appender, bytes, 1));
  const int reader = open("data", O_RDONLY);
  PRINT(write(reader, "x", 1));
  PRINT(ftruncate(reader, 0));
  const int copy = create_file("copy", "");
  off_t offset = 8;
  PRINT(sendfile(copy, reader, &offset, 3));
  PRINT(offset);
  PRINT(copy_file_range(reader, nullptr, copy, nullptr, 5, 0));
  int available = 0;
  PRINT(ioctl(reader, FIONREAD, &available) + available);
  PRINT(isatty(reader));
  print_contents("copy");
  PRINT(unlink("data"));
  PRINT(pread(file, bytes, 16, 16));
}

void test_descriptors() {
  const int file = create_file("descriptors", "abc");
  const int duplicate = fcntl(file, F_DUPFD_CLOEXEC, 100);
  PRINT(duplicate);
  PRINT(lseek(duplicate, 0, SEEK_CUR));
  PRINT(fcntl(duplicate, F_GETFD));
  PRINT(fcntl(file, F_SETFL, O_APPEND | O_NONBLOCK | O_WRONLY));
  PRINT(fcntl(duplicate, F_GETFL));
  PRINT(dup2(file, 100));
  PRINT(fcntl(100, F_GETFD));
  PRINT(dup3(100, 100, 0));
  PRINT(dup2(101, 101));
  print_contents("/dev/fd/100");
  PRINT(close_range(100, 200, 0));
  PRINT(close(100));
  const int path_only = open("descriptors", O_PATH);
  PRINT(fsync(path_only));
  struct stat status{};
  PRINT(fstat(path_only, &status) + status.st_size);
  run_in_child([&] {
    const rlimit limit{3, 3};
    setrlimit(RLIMIT_NOFILE, &limit);
    PRINT(dup(file));
    PRINT(open("never-created", O_CREAT | O_RDWR, 0600));
  });
  print_status("never-created");
}

void test_directories() {
  PRINT(mkdir("a", 0777));
  PRINT(mkdir("a", 0777));
  PRINT(mkdir("a/b/", 0700));
  PRINT(mkdir("missing/b", 0700));
  close(create_file("a/file", "1"));
  close(create_file("a/b/other", "22"));
  PRINT(open("a", O_RDWR));
  PRINT(open("a/file/", O_RDONLY));
  PRINT(open("a/file/x", O_RDONLY));
  PRINT(open("a/file", O_RDONLY | O_DIRECTORY));
  PRINT(open("a/file", O_RDWR | O_CREAT | O_EXCL, 0600));
  PRINT(open("a/new/", O_RDWR | O_CREAT, 0600));
  PRINT(open("", O_RDONLY));
  PRINT(rmdir("a"));
  PRINT(rmdir("a/file"));
  PRINT(rmdir("a/."));
  PRINT(unlink("a"));
  PRINT(rename("a", "a/b/c"));
  PRINT(rename("a/b", "a"));
  PRINT(rename("a/file", "a/b"));
  PRINT(rename("a/b", "a/file"));
  PRINT(rename("a/file", "a/file"));
  PRINT(renameat2(AT_FDCWD, "a/file", AT_FDCWD, "a/b/other", RENAME_NOREPLACE));
  PRINT(link("a/file", "a/b/link"));
  PRINT(link("a/b", "a/c"));
  print_status("a/file");
  PRINT(rename("a/file", "a/b/link"));
  PRINT(rename("a/b/other", "a/file"));
  print_status("a/b/link");
  print_contents("a/b/../file");

  const int directory = open("a/b", O_RDONLY | O_DIRECTORY);
  PRINT(chdir("a/b"));
  PRINT(rename("../b", "../../moved"));
  char path[4096];
  std::printf("working directory ends in %s\n", std::strrchr(getcwd(path, sizeof path), '/'));
  PRINT(chdir(".."));
  PRINT(faccessat(directory, "../a/file", R_OK | W_OK, 0));
  PRINT(read(directory, path, 1));
  PRINT(fsync(directory));
  print_directory("moved");
  PRINT(unlinkat(directory, "link", 0));
  PRINT(rmdir("moved"));
  PRINT(openat(directory, "new", O_RDWR | O_CREAT, 0600));
}

void test_symbolic_links() {
  char target[16] = {};
  PRINT(symlink("a/file", "to-file"));
  PRINT(symlink("a", "to-directory"));
  PRINT(symlink("loop", "loop"));
  PRINT(symlink("../created", "a/dangling"));
  PRINT(readlink("to-file", target, 3));
  PRINT(readlink("a", target, 3));
  print_status("to-file");
  print_status("to-directory/");
  print_contents("to-directory/../to-file");
  PRINT(open("loop", O_RDONLY));
  PRINT(open("to-file", O_RDONLY | O_NOFOLLOW));
  PRINT(open("a/dangling", O_RDWR | O_CREAT | O_EXCL, 0600));
  close(create_file("to-directory/dangling", "through a link"));
  print_contents("created");
  PRINT(rmdir("to-directory"));
  PRINT(unlink("to-directory"));
  PRINT(mkfifo("a/fifo", 0666));
  print_directory("a");
}

void test_attributes() {
  PRINT(umask(027));
  const int file = create_file("attributes", "12345");
  print_status("attributes");
  PRINT(access("attributes", X_OK));
  PRINT(fchmod(file, 0751));
  PRINT(access("attributes", X_OK));
  PRINT(chown("attributes", getuid(), getgid()));
  const timespec times[] = {{5, 0}, {1000, 0}};
  PRINT(futimens(file, times));
  struct statx status{};
  PRINT(statx(AT_FDCWD, "attributes", 0, STATX_BASIC_STATS, &status));
  std::printf("size %llu, mode %o, modified at %lld\n", status.stx_size, status.stx_mode, status.stx_mtime.tv_sec);
  PRINT(write(file, "6", 1));
  PRINT(statx(file, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status));
  PRINT(status.stx_mtime.tv_sec > 1000);
  PRINT(status.stx_uid == getuid());
  struct statfs file_system{};
  PRINT(fstatfs(file, &file_system) + (file_system.f_bavail > 0));
}

int set_lock(int file, int command, short type, off_t start, off_t size) {
  struct flock lock{type, SEEK_SET, start, size, 0};
  return fcntl(file, command, &lock);
}

void print_conflict(int file, off_t start, off_t size) {
  struct flock lock{F_WRLCK, SEEK_SET, start, size, 0};
  fcntl(file, F_GETLK, &lock);
  std::printf("lock of type %d at %ld+%ld, of the parent: %d\n", lock.l_type, lock.l_start, lock.l_len,
              lock.l_pid == getppid());
}

void test_locks() {
  const int first = create_file("locks", "");
  const int second = open("locks", O_RDWR);
  PRINT(flock(first, LOCK_SH));
  PRINT(flock(second, LOCK_EX | LOCK_NB));
  PRINT(flock(second, LOCK_SH | LOCK_NB));
  PRINT(set_lock(first, F_SETLK, F_WRLCK, 0, 10));
  PRINT(set_lock(second, F_SETLK, F_WRLCK, 10, 10));
  PRINT(set_lock(first, F_SETLK, F_RDLCK, 4, 2));
  run_in_child([&] {
    print_conflict(first, 0, 1);
    print_conflict(first, 5, 1);
    print_conflict(first, 12, 1);
    print_conflict(first, 20, 0);
    PRINT(set_lock(first, F_SETLK, F_RDLCK, 4, 2));
    PRINT(set_lock(first, F_SETLK, F_RDLCK, 4, 3));
  });
  PRINT(set_lock(second, F_OFD_SETLK, F_WRLCK, 0, 1));
  close(open("locks", O_RDONLY));  // Releases the locks of the process.
  PRINT(set_lock(second, F_OFD_SETLK, F_WRLCK, 0, 1));
  PRINT(set_lock(first, F_OFD_SETLK, F_RDLCK, 0, 0));

  std::fflush(stdout);
  const pid_t waiter = fork();
  if (waiter == 0) {
    close(second);
    _exit(set_lock(first, F_SETLKW, F_WRLCK, 0, 1) == 0 && flock(first, LOCK_EX) == 0 ? 7 : 1);
  }
  usleep(2000);
  close(second);
  int status = 0;
  waitpid(waiter, &status, 0);
  PRINT(WEXITSTATUS(status));
}

void test_mappings() {
  const int file = create_file("mapped", "0123456789");
  auto* shared = static_cast<char*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  auto* copy = static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0));
  copy[0] = 'p';
  shared[1] = 's';
  run_in_child([&] { shared[2] = 'c'; });
  PRINT(pwrite(file, "w", 1, 3));
  std::printf("shared: %s\n", shared);
  print_contents("mapped");
  PRINT(msync(shared, 4096, MS_SYNC));
  PRINT(ftruncate(file, 5));
  PRINT(ftruncate(file, 8));
  std::printf("shared: %s\n", shared);
  shared[7] = 'u';
  PRINT(munmap(shared, 8192));
  print_contents("mapped");
  PRINT(mmap(nullptr, 4096, PROT_WRITE, MAP_SHARED, open("mapped", O_RDONLY), 0) == MAP_FAILED ? -1 : 0);

  const int memory = memfd_create("memory", MFD_ALLOW_SEALING);
  PRINT(write(memory, "abc", 3));
  PRINT(fcntl(memory, F_ADD_SEALS, F_SEAL_GROW));
  PRINT(write(memory, "d", 1));
  PRINT(pwrite(memory, "d", 1, 0));
  PRINT(fcntl(memory, F_GET_SEALS) & F_SEAL_GROW);
}

void test_inotify() {
  const int inotify = inotify_init1(IN_NONBLOCK);
  alignas(inotify_event) char records[1024];
  PRINT(mkdir("watched", 0777));
  PRINT(inotify_add_watch(inotify, "watched", IN_ALL_EVENTS));
  PRINT(read(inotify, records, sizeof records));
  close(create_file("watched/old", "x"));
  PRINT(inotify_add_watch(inotify, "watched/old", IN_MOVE_SELF | IN_DELETE_SELF));
  PRINT(rename("watched/old", "watched/new"));
  PRINT(chmod("watched/new", 0600));
  PRINT(unlink("watched/new"));
  PRINT(mkdir("watched/directory", 0777));
  PRINT(inotify_rm_watch(inotify, 1));
  const ssize_t size = read(inotify, records, sizeof records);
  for (const char* record = records; record < records + size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(record);
    std::printf("watch %d: %x %s\n", event->wd, event->mask, event->len > 0 ? event->name : "");
    record += sizeof *event + event->len;
  }
}

void test_devices() {
  char bytes[8] = "x";
  PRINT(write(open("/dev/null", O_WRONLY | O_CREAT | O_TRUNC, 0666), bytes, 8));
  PRINT(read(open("/dev/null", O_RDONLY), bytes, 8));
  PRINT(read(open("/dev/zero", O_RDONLY), bytes, 8) + bytes[0]);
  PRINT(read(open("/dev/urandom", O_RDONLY), bytes, 8));
  print_status("/dev/null");
  print_contents("/proc/self/comm");
  PRINT(read(open("/proc/self/exe", O_RDONLY), bytes, 4) + bytes[1]);
  int ends[2];
  PRINT(pipe(ends));
  PRINT(pread(ends[0], bytes, 1, 0));
  PRINT(fsync(ends[1]));
}

}  // namespace

int main(int argument_count, char** arguments) {
  if (argument_count != 2 || chdir(arguments[1]) != 0) return 2;
  umask(022);
  test_reads_and_writes();
  test_descriptors();
  test_directories();
  test_symbolic_links();
  test_attributes();
  test_locks();
  test_mappings();
  test_inotify();
  test_devices();
  return 0;
}
