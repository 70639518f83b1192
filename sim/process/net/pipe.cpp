// Pipes and FIFOs.

#include <bit>
#include <climits>
#include <sys/ioctl.h>

#include <faultline/base/format.hpp>
#include <faultline/process/net/pipe.hpp>
#include <faultline/process/net/syscalls.hpp>
#include <faultline/process/net/waiting.hpp>

namespace faultline::process {
namespace {

struct Pipe {
  size_t get_space() const { return capacity - std::min(capacity, buffer.size()); }

  uint64_t inode_id;
  std::string buffer;
  size_t capacity = size_t{64} << 10;
  int reader_count = 0;
  int writer_count = 0;
  // How often each end has been opened, so that a blocked open also notices an end that is closed again.
  int reader_open_count = 0;
  int writer_open_count = 0;
  WaitQueue changed;
};

struct PipeTable {
  explicit PipeTable(Kernel& /*kernel*/) {}

  uint64_t last_inode_id = 0;
  std::map<uint64_t, std::weak_ptr<Pipe>> fifos;
};

std::shared_ptr<Pipe> make_pipe(uint64_t inode_id) {
  auto pipe = std::make_shared<Pipe>();
  pipe->inode_id = inode_id;
  return pipe;
}

class PipeEnd final : public OpenFile {
 public:
  PipeEnd(std::shared_ptr<Pipe> shared_pipe, int open_flags)
      : OpenFile(open_flags),
        pipe_(std::move(shared_pipe)),
        is_reader_((open_flags & O_ACCMODE) != O_WRONLY),
        is_writer_((open_flags & O_ACCMODE) != O_RDONLY),
        initial_writer_open_count_(pipe_->writer_open_count - pipe_->writer_count) {
    forwarder_.subscribe_to(pipe_->changed);
    pipe_->reader_open_count += is_reader_ ? 1 : 0;
    pipe_->writer_open_count += is_writer_ ? 1 : 0;
    add_to_end_counts(1);
  }
  ~PipeEnd() override { add_to_end_counts(-1); }

  int64_t read(Task& task, std::string& bytes, size_t max_size, std::optional<uint64_t> offset) override {
    if (offset) return -ESPIPE;
    if (!is_reader_) return -EBADF;
    if (max_size == 0) return 0;
    if (const int64_t error = wait_for_bytes(task, get_file_deadline(*this))) return error;
    bytes.assign(pipe_->buffer, 0, max_size);
    consume_bytes(bytes.size());
    return std::ssize(bytes);
  }

  int64_t write(Task& task, std::string_view bytes, std::optional<uint64_t> offset) override {
    if (offset) return -ESPIPE;
    if (!is_writer_) return -EBADF;
    const size_t min_space = bytes.size() <= PIPE_BUF ? bytes.size() : 1;
    size_t written_size = 0;
    while (written_size < bytes.size()) {
      if (const int64_t error = wait_for_space(task, get_file_deadline(*this), min_space))
        return get_transfer_result(written_size, error);
      const std::string_view part = bytes.substr(written_size, pipe_->get_space());
      append_bytes(part);
      written_size += part.size();
    }
    return std::ssize(bytes);
  }

  // For splice.
  int64_t move_to(Task& task, OpenFile& target, std::optional<uint64_t> offset, size_t max_size, Duration deadline) {
    if (!is_reader_) return -EBADF;
    if (const int64_t error = wait_for_bytes(task, deadline)) return error;
    if (pipe_->buffer.empty()) return 0;
    const int64_t result = target.write(task, pipe_->buffer.substr(0, max_size), offset);
    if (result > 0) consume_bytes(result);
    return result;
  }
  int64_t move_from(Task& task, OpenFile& source, std::optional<uint64_t> offset, size_t max_size, Duration deadline) {
    if (!is_writer_) return -EBADF;
    if (const int64_t error = wait_for_space(task, deadline, 1)) return error;
    std::string bytes;
    const int64_t result = source.read(task, bytes, std::min(max_size, pipe_->get_space()), offset);
    if (result > 0) append_bytes(bytes);
    return result;
  }

  int64_t ioctl(Task& task, uint32_t request, Address argument) override {
    constexpr size_t max_capacity = size_t{1} << 20;
    if (request == FIONREAD) return task.write(argument, static_cast<int>(pipe_->buffer.size())), 0;
    if (request == F_SETPIPE_SZ) {
      if (argument > max_capacity) return -EPERM;
      const size_t capacity = std::bit_ceil(std::max<size_t>(argument, PIPE_BUF));
      if (capacity < pipe_->buffer.size()) return -EBUSY;
      pipe_->capacity = capacity;
      pipe_->changed.notify(POLLOUT);
    }
    return request == F_SETPIPE_SZ || request == F_GETPIPE_SZ ? static_cast<int64_t>(pipe_->capacity) : -ENOTTY;
  }

  void get_status(struct stat& status) const override {
    status.st_mode = S_IFIFO | 0600;
    status.st_ino = pipe_->inode_id;
    status.st_nlink = 1;
    status.st_blksize = PIPE_BUF;
  }
  std::string get_path() const override { return fmt::format("pipe:[{}]", pipe_->inode_id); }
  bool supports_epoll() const override { return true; }

  uint32_t poll(Task& /*task*/) override {
    const bool has_lost_writers = pipe_->writer_count == 0 && pipe_->writer_open_count > initial_writer_open_count_;
    const uint32_t reader_events = (pipe_->buffer.empty() ? 0 : POLLIN) | (has_lost_writers ? POLLHUP : 0);
    const uint32_t writer_events =
        (pipe_->get_space() >= PIPE_BUF ? POLLOUT : 0) | (pipe_->reader_count == 0 ? POLLERR : 0);
    return (is_reader_ ? reader_events : 0) | (is_writer_ ? writer_events : 0);
  }

 private:
  void add_to_end_counts(int change) {
    pipe_->reader_count += is_reader_ ? change : 0;
    pipe_->writer_count += is_writer_ ? change : 0;
    if (change > 0 || pipe_->reader_count == 0 || pipe_->writer_count == 0) pipe_->changed.notify();
  }

  int64_t wait_for_bytes(Task& task, Duration deadline) {
    return wait_until_ready(task, changed, deadline,
                            [&] { return !pipe_->buffer.empty() || pipe_->writer_count == 0; });
  }

  int64_t wait_for_space(Task& task, Duration deadline, size_t min_space) {
    const int64_t error = wait_until_ready(task, changed, deadline,
                                           [&] { return pipe_->get_space() >= min_space || pipe_->reader_count == 0; });
    if (pipe_->reader_count > 0) return error;
    task.send_signal(SIGPIPE);
    return -EPIPE;
  }

  void append_bytes(std::string_view bytes) {
    pipe_->buffer += bytes;
    pipe_->changed.notify(POLLIN);
  }

  void consume_bytes(size_t size) {
    const bool was_full = pipe_->get_space() < PIPE_BUF;
    pipe_->buffer.erase(0, size);
    if (was_full) pipe_->changed.notify(POLLOUT);
  }

  std::shared_ptr<Pipe> pipe_;
  bool is_reader_;
  bool is_writer_;
  int initial_writer_open_count_;  // The reader of a FIFO gets no POLLHUP before it has seen a writer.
  NotificationForwarder forwarder_{changed};
};

int64_t sys_pipe2(Task& task, Address descriptors, int flags) {
  if ((flags & O_DIRECT) != 0) task.kernel.report_unsupported("a pipe in packet mode (O_DIRECT)");
  if ((flags & ~(O_CLOEXEC | O_NONBLOCK)) != 0) return -EINVAL;
  const auto pipe = make_pipe(++task.kernel.get_subsystem<PipeTable>().last_inode_id);
  return add_descriptor_pair(task, descriptors, std::make_shared<PipeEnd>(pipe, O_RDONLY | (flags & O_NONBLOCK)),
                             std::make_shared<PipeEnd>(pipe, O_WRONLY | (flags & O_NONBLOCK)),
                             (flags & O_CLOEXEC) != 0);
}

int64_t sys_pipe(Task& task, Address descriptors) { return sys_pipe2(task, descriptors, 0); }

int64_t sys_splice(Task& task, int input, Address input_offset, int output, Address output_offset, size_t max_size,
                   uint32_t flags) {
  const auto source = task.process.descriptors.get(input);
  const auto target = task.process.descriptors.get(output);
  auto* const source_pipe = dynamic_cast<PipeEnd*>(source.get());
  auto* const target_pipe = dynamic_cast<PipeEnd*>(target.get());
  if (source_pipe == nullptr && target_pipe == nullptr) return -EINVAL;
  if ((source_pipe != nullptr && input_offset != 0) || (target_pipe != nullptr && output_offset != 0)) return -ESPIPE;
  if (max_size == 0) return 0;
  const Address offset_address = input_offset | output_offset;
  const auto offset = offset_address != 0 ? std::optional(task.read<uint64_t>(offset_address)) : std::nullopt;
  const Duration deadline =
      (flags & SPLICE_F_NONBLOCK) != 0 ? no_wait : get_file_deadline(source_pipe != nullptr ? *source : *target);
  const int64_t result = source_pipe != nullptr ? source_pipe->move_to(task, *target, offset, max_size, deadline)
                                                : target_pipe->move_from(task, *source, offset, max_size, deadline);
  if (offset && result > 0) task.write(offset_address, *offset + result);
  return result;
}

}  // namespace

std::expected<std::shared_ptr<OpenFile>, int> open_fifo(Task& task, uint64_t inode_id, int flags) {
  std::weak_ptr<Pipe>& entry = task.kernel.get_subsystem<PipeTable>().fifos[inode_id];
  const std::shared_ptr<Pipe> pipe = entry.expired() ? make_pipe(inode_id) : entry.lock();
  entry = pipe;
  const bool is_writer = (flags & O_ACCMODE) == O_WRONLY;
  const bool is_non_blocking = (flags & O_NONBLOCK) != 0;
  if (is_writer && is_non_blocking && pipe->reader_count == 0) return std::unexpected(ENXIO);
  auto end = std::make_shared<PipeEnd>(pipe, flags & (O_ACCMODE | O_NONBLOCK));
  if (is_non_blocking || (is_writer ? pipe->reader_count : pipe->writer_count) > 0) return end;
  const int& peer_open_count = is_writer ? pipe->reader_open_count : pipe->writer_open_count;
  const int64_t error = wait_until_ready(
      task, pipe->changed, forever, [&, initial_count = peer_open_count] { return peer_open_count > initial_count; });
  if (error != 0) return std::unexpected(static_cast<int>(-error));
  return end;
}

void add_pipe_syscalls(SyscallTable& table) {
  table.add<sys_pipe>(SYS_pipe);
  table.add<sys_pipe2>(SYS_pipe2);
  table.add<sys_splice>(SYS_splice);
}

}  // namespace faultline::process
