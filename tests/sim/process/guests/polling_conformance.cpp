// Prints the results of pipe, event file and polling calls. The output must be the same on Linux and in the simulator.
// The argument is an empty directory.

#include <string>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "descriptors.hpp"
#include "print_result.hpp"

namespace {

void test_pipes(const std::string& directory) {
  const auto [reader, writer] = open_pipe();
  PRINT(read_bytes(reader, 1));
  PRINT(write(reader, "a", 1));
  PRINT(fcntl(writer, F_SETPIPE_SZ, 5000));
  PRINT(write(writer, buffer.data(), 10'000));
  PRINT(write(writer, "a", 1));
  PRINT(get_events(writer));
  PRINT(get_unread_size(reader));
  const auto [first, second] = open_unix_pair();
  PRINT(splice(reader, nullptr, first, nullptr, 4096, 0));
  PRINT(get_events(writer));
  PRINT(splice(second, nullptr, writer, nullptr, 100, 0));
  close(writer);
  PRINT(get_events(reader));
  PRINT(read_bytes(reader, 10'000));
  PRINT(read_bytes(reader, 1));

  const std::string path = directory + "/fifo";
  PRINT(mkfifo(path.c_str(), 0600));
  PRINT(open(path.c_str(), O_WRONLY | O_NONBLOCK));
  const int fifo_reader = open(path.c_str(), O_RDONLY | O_NONBLOCK);
  PRINT(get_events(fifo_reader));
  const int fifo_writer = open(path.c_str(), O_WRONLY);
  PRINT(write(fifo_writer, "abc", 3));
  PRINT(read_bytes(fifo_reader, 9));
  close(fifo_reader);
  PRINT(get_events(fifo_writer));
  PRINT(write(fifo_writer, "a", 1));
  unlink(path.c_str());
}

void test_event_files() {
  uint64_t count = 0;
  const int semaphore = eventfd(2, EFD_NONBLOCK | EFD_SEMAPHORE);
  PRINT(eventfd_read(semaphore, &count));
  PRINT(count);
  PRINT(eventfd_read(semaphore, &count));
  PRINT(count);
  PRINT(eventfd_read(semaphore, &count));
  PRINT(read_bytes(semaphore, 4));
  PRINT(eventfd_write(semaphore, UINT64_MAX - 1));
  PRINT(get_events(semaphore));
  PRINT(eventfd_write(semaphore, 1));

  const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
  PRINT(read_bytes(timer, 8));
  itimerspec setting{{0, 1'000'000}, {0, 1'000'000}};
  PRINT(timerfd_settime(timer, 0, &setting, nullptr));
  usleep(10'000);
  PRINT(get_events(timer, POLLIN));
  PRINT(read(timer, &count, sizeof count) == 8 && count >= 10);
  PRINT(get_events(timer, POLLIN));
  setting = {{0, 0}, {100, 0}};
  PRINT(timerfd_settime(timer, 0, &setting, nullptr));
  PRINT(get_events(timer));
  PRINT(timerfd_gettime(timer, &setting) == 0 && setting.it_value.tv_sec >= 90);
  setting = {{0, 0}, {0, 1}};
  PRINT(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr));
  PRINT(get_events(timer, POLLIN));

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR2);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  const int signal_file = signalfd(-1, &signals, SFD_NONBLOCK);
  signalfd_siginfo signal{};
  PRINT(read(signal_file, &signal, sizeof signal));
  if (fork() == 0) _exit(kill(getppid(), SIGUSR2));
  PRINT(get_events(signal_file, POLLIN));
  PRINT(read(signal_file, &signal, sizeof signal));
  PRINT(signal.ssi_signo == SIGUSR2 && static_cast<int>(signal.ssi_pid) == wait(nullptr));
}

int control_epoll(int epoll, int operation, int descriptor, uint32_t events) {
  epoll_event event{events, {.fd = descriptor}};
  return epoll_ctl(epoll, operation, descriptor, &event);
}

// Returns the events of the first ready descriptor, or 0.
long get_epoll_events(int epoll, int timeout_milliseconds = 0) {
  epoll_event event{};
  return epoll_wait(epoll, &event, 1, timeout_milliseconds) < 0 ? -1 : long{event.events};
}

void test_epoll() {
  const int epoll = epoll_create1(0);
  const auto [first, second] = open_tcp_pair();
  PRINT(control_epoll(epoll, EPOLL_CTL_MOD, second, EPOLLIN));
  PRINT(control_epoll(epoll, EPOLL_CTL_ADD, open("/proc/self/exe", O_RDONLY), EPOLLIN));
  PRINT(control_epoll(epoll, EPOLL_CTL_ADD, second, EPOLLIN));
  PRINT(control_epoll(epoll, EPOLL_CTL_ADD, second, EPOLLIN));
  PRINT(get_epoll_events(epoll, 1));
  PRINT(write(first, "a", 1));
  PRINT(get_epoll_events(epoll, 5000));
  PRINT(get_epoll_events(epoll));
  PRINT(control_epoll(epoll, EPOLL_CTL_MOD, second, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET));
  PRINT(get_epoll_events(epoll));
  PRINT(get_epoll_events(epoll));
  PRINT(write(first, "a", 1));
  PRINT(get_epoll_events(epoll, 5000));
  PRINT(write(second, "a", 1));
  PRINT(get_epoll_events(epoll, 60));
  PRINT(shutdown(first, SHUT_WR));
  PRINT(get_epoll_events(epoll, 5000));
  PRINT(control_epoll(epoll, EPOLL_CTL_MOD, second, EPOLLIN | EPOLLONESHOT));
  PRINT(get_epoll_events(epoll));
  PRINT(get_epoll_events(epoll));

  const int outer_epoll = epoll_create1(0);
  PRINT(control_epoll(outer_epoll, EPOLL_CTL_ADD, epoll, EPOLLIN));
  PRINT(control_epoll(epoll, EPOLL_CTL_ADD, outer_epoll, EPOLLIN));
  PRINT(get_epoll_events(outer_epoll));
  PRINT(control_epoll(epoll, EPOLL_CTL_MOD, second, EPOLLIN));
  PRINT(get_epoll_events(outer_epoll));
  // A registration lasts until the last descriptor of its file is closed.
  const int duplicate = dup(second);
  PRINT(close(second));
  PRINT(get_epoll_events(epoll));
  PRINT(close(duplicate));
  PRINT(get_epoll_events(epoll));
  PRINT(get_epoll_events(outer_epoll));

  // Level-triggered descriptors are reported in rotation.
  control_epoll(epoll, EPOLL_CTL_ADD, eventfd(1, 0), EPOLLIN);
  control_epoll(epoll, EPOLL_CTL_ADD, eventfd(0, 0), EPOLLOUT);
  for (int turn = 0; turn < 3; ++turn) PRINT(get_epoll_events(epoll));
}

void test_select_and_signal_masks() {
  const auto [reader, writer] = open_pipe(0);
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(reader, &readable);
  fd_set writable = readable;
  timeval timeout{0, 1000};
  PRINT(select(writer + 1, &readable, nullptr, nullptr, &timeout));
  PRINT(FD_ISSET(reader, &readable) + timeout.tv_usec);
  FD_SET(reader, &readable);
  FD_SET(writer, &writable);
  PRINT(write(writer, "a", 1));
  PRINT(select(writer + 1, &readable, &writable, nullptr, nullptr));
  PRINT(FD_ISSET(reader, &writable) ? 1 : 0);
  close(writer);
  PRINT(select(writer + 1, nullptr, &writable, nullptr, nullptr));
  PRINT(get_events(writer));

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigset_t unblocked;
  sigprocmask(SIG_BLOCK, &signals, &unblocked);
  signal_count = 0;
  epoll_event event{};
  PRINT(raise(SIGUSR1));
  PRINT(ppoll(nullptr, 0, nullptr, &unblocked));
  PRINT(raise(SIGUSR1));
  PRINT(pselect(0, nullptr, nullptr, nullptr, nullptr, &unblocked));
  PRINT(raise(SIGUSR1));
  PRINT(epoll_pwait(epoll_create1(0), &event, 1, -1, &unblocked));
  PRINT(raise(SIGUSR1));
  PRINT(signal_count);
}

}  // namespace

int main(int, char** arguments) {
  count_signals(SIGPIPE);
  count_signals(SIGUSR1);
  test_pipes(arguments[1]);
  test_event_files();
  test_epoll();
  test_select_and_signal_masks();
}
