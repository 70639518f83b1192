#pragma once

#include <vector>

#include <faultline/process/kernel/open_file.hpp>

namespace faultline::process {

// The file descriptors of one process.
class DescriptorTable {
 public:
  struct Entry {
    std::shared_ptr<OpenFile> file;
    bool closes_on_exec = false;
  };

  explicit DescriptorTable(Process& owner) : owner_(owner) {}

  // Returns the lowest free descriptor from `min_descriptor` on, or -EMFILE.
  int find_free(int min_descriptor);
  // Stores `file` in the descriptor that `find_free` returns.
  int add(std::shared_ptr<OpenFile> file, bool closes_on_exec, int min_descriptor = 0);
  // Closes `descriptor` first if it is open. Returns `descriptor`, or -EBADF if it exceeds RLIMIT_NOFILE.
  int replace(int descriptor, std::shared_ptr<OpenFile> file, bool closes_on_exec);
  // Returns 0 or -EBADF.
  int close(int descriptor);
  void close_on_exec();
  void close_all();
  void copy_from(const DescriptorTable& parent) { entries_ = parent.entries_; }

  // Returns nullptr if `descriptor` is not open.
  Entry* find(int descriptor) {
    return descriptor >= 0 && descriptor < get_end() && entries_[descriptor].file ? &entries_[descriptor] : nullptr;
  }
  // Throws a SyscallError with EBADF. Keep the result while blocking, since another thread may close the descriptor.
  std::shared_ptr<OpenFile> get(int descriptor) {
    const Entry* entry = find(descriptor);
    if (entry == nullptr) throw SyscallError{EBADF};
    return entry->file;
  }
  // Above every open descriptor.
  int get_end() const { return static_cast<int>(entries_.size()); }

 private:
  Process& owner_;
  std::vector<Entry> entries_;
};

}  // namespace faultline::process
