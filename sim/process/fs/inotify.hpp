#pragma once

#include <deque>
#include <map>
#include <sys/inotify.h>

#include <faultline/process/kernel/open_file.hpp>

namespace faultline::process {

// Something that happened to a file. Files are identified as by Vfs::get_id.
struct FileEvent {
  uint32_t mask;  // One IN_* event, possibly with IN_ISDIR.
  uint64_t file_id;
  uint64_t directory_id;  // 0 for an event that only a watch of the file itself reports.
  std::string_view name;  // In that directory.
  uint32_t cookie = 0;
};

// An inotify instance.
class InotifyFile final : public OpenFile, public IntrusiveListHook<InotifyFile> {
 public:
  using OpenFile::OpenFile;

  // As inotify_add_watch and inotify_rm_watch.
  int64_t add_watch(uint64_t file_id, uint32_t mask);
  int64_t remove_watch(int watch_descriptor);
  void handle_event(const FileEvent& event);

  int64_t read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) override;
  int64_t ioctl(Task& task, uint32_t request, Address argument) override;
  std::string get_path() const override { return "anon_inode:inotify"; }
  uint32_t poll(Task& /*task*/) override { return records_.empty() ? 0 : POLLIN; }
  bool supports_epoll() const override { return true; }

 private:
  struct Watch {
    int descriptor;
    uint32_t mask;
  };

  void report_to_watch(uint64_t file_id, const FileEvent& event, std::string_view name);
  void enqueue(int watch_descriptor, uint32_t mask, uint32_t cookie = 0, std::string_view name = "");

  std::map<uint64_t, Watch> watches_;
  int last_watch_descriptor_ = 0;
  std::deque<std::string> records_;
};

}  // namespace faultline::process
