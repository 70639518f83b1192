// Copies the memory that frequent syscalls read into the reply, which saves the simulator a round trip. Any other
// memory is read on demand, so an omission here costs only time.

#include <sys/socket.h>
#include <sys/uio.h>

#include <faultline/process/host/stub/stub.hpp>

namespace faultline::process::stub {
namespace {

constexpr uint64_t timespec_size = 16;
constexpr uint64_t signal_set_size = 8;

const char* prefetch(uint64_t address, uint64_t size) { return address != 0 ? add_input(address, size) : nullptr; }

void prefetch_string(uint64_t address) {
  constexpr uint64_t typical_size = 160;
  const uint64_t size_in_page = page_size - address % page_size;
  prefetch(address, size_in_page < typical_size ? size_in_page : typical_size);
}

void prefetch_vectors(uint64_t address, uint64_t count) {
  const char* vectors = prefetch(address, count * sizeof(iovec));
  for (uint64_t index = 0; vectors != nullptr && index < count && index < HostReply::max_range_count; ++index) {
    iovec vector{};
    copy_bytes(&vector, vectors + index * sizeof vector, sizeof vector);
    prefetch(to_integer(vector.iov_base), vector.iov_len);
  }
}

void prefetch_message(uint64_t address, bool has_input) {
  const char* bytes = prefetch(address, sizeof(msghdr));
  if (bytes == nullptr) return;
  msghdr message;
  copy_bytes(&message, bytes, sizeof message);
  if (has_input)
    prefetch_vectors(to_integer(message.msg_iov), message.msg_iovlen);
  else
    prefetch(to_integer(message.msg_iov), message.msg_iovlen * sizeof(iovec));
}

void prefetch_socket_input(const Registers& registers) {
  switch (registers.rax) {
    case SYS_sendto:
      prefetch(registers.rsi, registers.rdx);
      prefetch(registers.r8, registers.r9);
      break;
    case SYS_sendmsg:
    case SYS_recvmsg:
      prefetch_message(registers.rsi, registers.rax == SYS_sendmsg);
      break;
    case SYS_accept:
    case SYS_accept4:
    case SYS_getsockname:
    case SYS_getpeername:
      prefetch(registers.rdx, sizeof(socklen_t));
      break;
    case SYS_setsockopt:
      prefetch(registers.r10, static_cast<uint32_t>(registers.r8));
      break;
    case SYS_getsockopt:
      prefetch(registers.r8, sizeof(socklen_t));
      break;
    case SYS_epoll_ctl:
      prefetch(registers.r10, 12);
      break;
    case SYS_epoll_pwait:
      prefetch(registers.r8, signal_set_size);
      break;
    case SYS_ppoll:
      prefetch(registers.rdx, timespec_size);
      [[fallthrough]];
    case SYS_poll:
      prefetch(registers.rdi, registers.rsi * 8);
      break;
    case SYS_select:
    case SYS_pselect6:
      prefetch(registers.rsi, (registers.rdi + 63) / 64 * 8);
      prefetch(registers.rdx, (registers.rdi + 63) / 64 * 8);
      prefetch(registers.r8, timespec_size);
      break;
    default:
      break;
  }
}

}  // namespace

void prefetch_syscall_input() {
  constexpr uint64_t signal_frame_size = 1024;
  const Registers& registers = control.reply.state.registers;
  switch (registers.rax) {
    case SYS_write:
    case SYS_pwrite64:
    case SYS_connect:
    case SYS_bind:
      prefetch(registers.rsi, registers.rdx);
      break;
    case SYS_writev:
    case SYS_pwritev:
      prefetch_vectors(registers.rsi, registers.rdx);
      break;
    case SYS_readv:
      prefetch(registers.rsi, registers.rdx * sizeof(iovec));
      break;
    case SYS_futex:
      prefetch(registers.rdi, sizeof(uint32_t));
      if (registers.r10 > page_size) prefetch(registers.r10, timespec_size);
      break;
    case SYS_nanosleep:
      prefetch(registers.rdi, timespec_size);
      break;
    case SYS_clock_nanosleep:
      prefetch(registers.rdx, timespec_size);
      break;
    case SYS_rt_sigaction:
    case SYS_setitimer:
      prefetch(registers.rsi, 32);
      break;
    case SYS_rt_sigprocmask:
      prefetch(registers.rsi, signal_set_size);
      break;
    case SYS_rt_sigreturn:
      prefetch(registers.rsp, signal_frame_size);
      break;
    case SYS_rename:
      prefetch_string(registers.rsi);
      [[fallthrough]];
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
    case SYS_readlink:
    case SYS_unlink:
      prefetch_string(registers.rdi);
      break;
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_unlinkat:
      prefetch_string(registers.rsi);
      break;
    default:
      prefetch_socket_input(registers);
  }
}

}  // namespace faultline::process::stub
