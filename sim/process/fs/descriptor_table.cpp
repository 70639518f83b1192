#include <faultline/process/kernel/process.hpp>

namespace faultline::process {

int DescriptorTable::find_free(int min_descriptor) {
  int descriptor = min_descriptor;
  while (find(descriptor) != nullptr) ++descriptor;
  return static_cast<rlim_t>(descriptor) < owner_.limits[RLIMIT_NOFILE].rlim_cur ? descriptor : -EMFILE;
}

int DescriptorTable::add(std::shared_ptr<OpenFile> file, bool closes_on_exec, int min_descriptor) {
  const int descriptor = find_free(min_descriptor);
  return descriptor < 0 ? descriptor : replace(descriptor, std::move(file), closes_on_exec);
}

int DescriptorTable::replace(int descriptor, std::shared_ptr<OpenFile> file, bool closes_on_exec) {
  if (descriptor < 0 || static_cast<rlim_t>(descriptor) >= owner_.limits[RLIMIT_NOFILE].rlim_cur) return -EBADF;
  close(descriptor);
  const auto index = static_cast<size_t>(descriptor);
  if (index >= entries_.size()) entries_.resize(index + 1);
  entries_[index] = {std::move(file), closes_on_exec};
  return descriptor;
}

int DescriptorTable::close(int descriptor) {
  Entry* entry = find(descriptor);
  if (entry == nullptr) return -EBADF;
  const std::shared_ptr<OpenFile> file = std::move(entry->file);
  while (!entries_.empty() && entries_.back().file == nullptr) entries_.pop_back();
  file->on_descriptor_closed(owner_);
  return 0;
}

void DescriptorTable::close_on_exec() {
  for (int descriptor = 0; descriptor < get_end(); ++descriptor)
    if (const Entry* entry = find(descriptor); entry != nullptr && entry->closes_on_exec) close(descriptor);
}

void DescriptorTable::close_all() {
  for (int descriptor = 0; descriptor < get_end(); ++descriptor) close(descriptor);
}

}  // namespace faultline::process
