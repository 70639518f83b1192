// Exercises processes, threads, signals, memory and timers. It must print the same on Linux and in the simulator.

#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <initializer_list>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr size_t page = 4096;

void print_result(const char* name, long result) {
  if (result == -1)
    std::printf("%s: %s\n", name, strerrorname_np(errno));
  else
    std::printf("%s: %ld\n", name, result);
}
#define PRINT(expression) print_result(#expression, (expression))

template <class Function>
pid_t start_child(Function function) {
  const pid_t child = fork();
  if (child == 0) _exit(function());
  return child;
}

// Without the flag for a core dump, which depends on the machine.
int wait_for_status(pid_t child, int options = 0) {
  int status = 0;
  waitpid(child, &status, options);
  return WIFSIGNALED(status) ? WTERMSIG(status) : status;
}

template <class Function>
int run_child(Function function) {
  return wait_for_status(start_child(function));
}

char* map_pages(size_t count, int flags = MAP_PRIVATE) {
  return static_cast<char*>(mmap(nullptr, count * page, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0));
}

int64_t get_milliseconds(clockid_t clock_id = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock_id, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

volatile sig_atomic_t signal_count = 0;
siginfo_t last_signal;
char* handler_stack_address = nullptr;

void install_handler(int signal, int flags = 0) {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | flags;
  action.sa_sigaction = [](int, siginfo_t* info, void*) {
    signal_count = signal_count + 1;
    last_signal = *info;
    handler_stack_address = static_cast<char*>(__builtin_frame_address(0));
  };
  sigaction(signal, &action, nullptr);
  signal_count = 0;
}

void start_alarm(int milliseconds) {
  const itimerval timer{{}, {0, milliseconds * 1000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void test_processes(char* program) {
  static int value = 1;
  PRINT(run_child([] { return ++value; }));
  PRINT(value);
  PRINT(run_child([] { return raise(SIGTERM); }));
  PRINT(run_child([parent = getpid()] { return getppid() == parent; }));
  PRINT(run_child([] { return setsid() == getpid() && setsid() == -1; }));
  PRINT(waitpid(-1, nullptr, WNOHANG));
  PRINT(execl("/nonexistent", "x", nullptr));
  PRINT(execl("/etc/passwd", "x", nullptr));
  PRINT(run_child([=] { return execl(program, program, "exit", "7", nullptr); }));
  PRINT(std::system("exit $((2 + 3))"));
  char missing[] = "/nonexistent";
  char* const arguments[] = {missing, nullptr};
  pid_t child = 0;
  PRINT(posix_spawn(&child, missing, nullptr, nullptr, arguments, environ));

  child = start_child(pause);
  PRINT(waitpid(child, nullptr, WNOHANG));
  kill(child, SIGSTOP);
  PRINT(wait_for_status(child, WUNTRACED));
  kill(child, SIGCONT);
  PRINT(wait_for_status(child, WCONTINUED));
  kill(child, SIGKILL);
  siginfo_t info{};
  PRINT(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
  PRINT(info.si_code * 100 + info.si_status);
  PRINT(wait_for_status(child));
  PRINT(kill(child, 0));

  rlimit limit{64, 64};
  PRINT(run_child([&] { return setrlimit(RLIMIT_NOFILE, &limit) == 0 && dup2(1, 64) == -1; }));
}

void test_signals() {
  install_handler(SIGUSR1);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigaddset(&set, SIGRTMIN);
  for (int round = 0; round < 20; ++round) {  // Often enough for the site to be patched.
    sigprocmask(SIG_BLOCK, &set, nullptr);
    kill(getpid(), SIGUSR1);
    kill(getpid(), SIGUSR1);
    sigprocmask(SIG_UNBLOCK, &set, nullptr);
  }
  PRINT(signal_count);
  PRINT(last_signal.si_pid == getpid() && last_signal.si_code == SI_USER);

  sigset_t old_set;
  sigprocmask(SIG_BLOCK, &set, &old_set);
  for (int value = 1; value <= 2; ++value) sigqueue(getpid(), SIGRTMIN, {.sival_int = value});
  siginfo_t info{};
  const timespec timeout{0, 1'000'000};
  for (int round = 0; round < 3; ++round) PRINT(sigtimedwait(&set, &info, &timeout) < 0 ? -1 : info.si_value.sival_int);
  raise(SIGUSR1);
  PRINT(sigsuspend(&old_set));
  sigprocmask(SIG_SETMASK, &old_set, &set);
  PRINT(sigismember(&set, SIGUSR1));

  char* const stack_memory = map_pages(16);
  const stack_t stack{stack_memory, 0, 16 * page};
  PRINT(sigaltstack(&stack, nullptr));
  install_handler(SIGUSR2, SA_ONSTACK | SA_RESETHAND);
  raise(SIGUSR2);
  PRINT(handler_stack_address > stack_memory && handler_stack_address < stack_memory + 16 * page);
  PRINT(run_child([] { return raise(SIGUSR2); }));

  for (const int flags : {0, SA_RESTART}) {
    int ends[2];
    PRINT(pipe(ends));
    const pid_t writer = start_child([&] { return usleep(300'000) + static_cast<int>(write(ends[1], "x", 1)); });
    install_handler(SIGALRM, flags);
    start_alarm(10);
    char byte = 0;
    PRINT(read(ends[0], &byte, 1));
    PRINT(signal_count);
    wait_for_status(writer);
  }
  install_handler(SIGCHLD, SA_RESTART);
  PRINT(run_child([] { return 3; }));
  PRINT(last_signal.si_code * 100 + last_signal.si_status);
  signal(SIGCHLD, SIG_DFL);
}

void test_memory() {
  char* pages = map_pages(4);
  pages[0] = pages[3 * page] = 'a';
  PRINT(mprotect(pages + page, page, PROT_READ));
  PRINT(run_child([=] { return pages[page] = 1; }));
  PRINT(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, pages + page));
  static sigjmp_buf recovery_point;
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  action.sa_sigaction = [](int, siginfo_t* info, void*) {
    last_signal = *info;
    siglongjmp(recovery_point, 1);
  };
  sigaction(SIGSEGV, &action, nullptr);
  if (sigsetjmp(recovery_point, 1) == 0) *static_cast<volatile char*>(pages + page + 5) = 1;
  PRINT(static_cast<char*>(last_signal.si_addr) - pages);
  PRINT(munmap(pages + page, page));
  PRINT(mprotect(pages, 2 * page, PROT_READ | PROT_WRITE));
  PRINT(access(pages + page, F_OK));
  PRINT(madvise(pages, page, MADV_DONTNEED));
  PRINT(pages[0]);
  PRINT(mmap(pages, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED ? -1 : 0);
  pages = static_cast<char*>(mremap(pages + 2 * page, 2 * page, 4000 * page, MREMAP_MAYMOVE));
  PRINT(pages[page] + pages[3999 * page]);

  char* const shared = map_pages(1, MAP_SHARED);
  auto* const semaphore = reinterpret_cast<sem_t*>(shared + 64);
  sem_init(semaphore, 1, 0);
  const pid_t child = start_child([=] { return usleep(1000) + (*shared = 5) + sem_post(semaphore); });
  PRINT(sem_wait(semaphore));
  PRINT(*shared);
  wait_for_status(child);

  const int segment = shmget(IPC_PRIVATE, page, 0600);
  auto* const attached = static_cast<char*>(shmat(segment, nullptr, 0));
  PRINT(run_child([=] { return *static_cast<char*>(shmat(segment, nullptr, 0)) = 9; }));
  shmid_ds status{};
  PRINT(shmctl(segment, IPC_STAT, &status));
  PRINT(*attached * 10 + static_cast<long>(status.shm_nattch));
  PRINT(shmctl(segment, IPC_RMID, nullptr) + shmdt(attached));

  const int semaphores = semget(IPC_PRIVATE, 1, 0600);
  sembuf operation{0, 2, SEM_UNDO};
  PRINT(run_child([&] { return semop(semaphores, &operation, 1) + semctl(semaphores, 0, GETVAL); }));
  operation = {0, -1, IPC_NOWAIT};
  PRINT(semop(semaphores, &operation, 1));
  PRINT(semctl(semaphores, 0, IPC_RMID));
}

template <class Function>
pthread_t start_thread(Function& function) {
  pthread_t thread{};
  pthread_create(
      &thread, nullptr, [](void* argument) -> void* { return (*static_cast<Function*>(argument))(), nullptr; },
      &function);
  return thread;
}

void test_threads() {
  static thread_local int own_count = 0;
  for (const int protocol : {PTHREAD_PRIO_NONE, PTHREAD_PRIO_INHERIT}) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_t mutex;
    pthread_mutex_init(&mutex, &attributes);
    double total = 0;
    auto add = [&] {
      while (++own_count <= 50) {
        pthread_mutex_lock(&mutex);
        const double old_total = total;
        sched_yield();
        total = old_total + 0.5;
        pthread_mutex_unlock(&mutex);
      }
    };
    for (const pthread_t thread : {start_thread(add), start_thread(add), start_thread(add)})
      pthread_join(thread, nullptr);
    PRINT(static_cast<long>(total) + own_count);
    auto abandon = [&] { pthread_mutex_lock(&mutex); };
    pthread_join(start_thread(abandon), nullptr);
    PRINT(pthread_mutex_lock(&mutex));
    pthread_mutex_unlock(&mutex);
  }
  auto wait_for_ever = [] {
    for (;;) usleep(100);
  };
  const pthread_t thread = start_thread(wait_for_ever);
  usleep(5000);
  void* result = nullptr;
  PRINT(pthread_cancel(thread));
  PRINT(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
  PRINT(run_child([&] { return start_thread(wait_for_ever), 4; }));

  uint32_t word = 1;
  const timespec timeout{0, 1'000'000};
  PRINT(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, nullptr));
  PRINT(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, &timeout));
  PRINT(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1));
}

void test_threads_that_wait() {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  auto* const mutex = reinterpret_cast<pthread_mutex_t*>(map_pages(1, MAP_SHARED));
  pthread_mutex_init(mutex, &attributes);
  pthread_mutex_lock(mutex);
  const pid_t child = start_child([=] { return pthread_mutex_lock(mutex) + pthread_mutex_unlock(mutex); });
  usleep(5000);
  pthread_mutex_unlock(mutex);
  PRINT(wait_for_status(child));

  bool is_done = false;
  auto poll_flag = [&] {
    for (bool has_seen = false; !has_seen; pthread_mutex_unlock(mutex)) {
      pthread_mutex_lock(mutex);
      has_seen = is_done;
    }
    usleep(100'000);
    kill(getpid(), SIGUSR1);
  };
  const pthread_t poller = start_thread(poll_flag);
  usleep(1000);
  pthread_mutex_lock(mutex);
  is_done = true;
  pthread_mutex_unlock(mutex);
  PRINT(usleep(20'000'000));  // The main thread gets the signal.
  PRINT(pthread_join(poller, nullptr));
}

void test_time() {
  const int64_t start = get_milliseconds();
  const int64_t wall_start = get_milliseconds(CLOCK_REALTIME);
  usleep(20'000);
  PRINT(get_milliseconds() - start >= 20 && get_milliseconds(CLOCK_REALTIME) - wall_start >= 19);
  while (get_milliseconds() < start + 30) {
  }
  install_handler(SIGALRM, SA_RESTART);
  start_alarm(10);
  timespec time{100, 0};
  PRINT(nanosleep(&time, &time));
  PRINT(time.tv_sec > 90 && time.tv_sec < 100);
  time = {0, -1};
  PRINT(nanosleep(&time, nullptr));
  PRINT(alarm(50));
  PRINT(alarm(0) > 45);

  timer_t timer{};
  PRINT(timer_create(CLOCK_MONOTONIC, nullptr, &timer));
  const itimerspec period{{0, 5'000'000}, {0, 5'000'000}};
  PRINT(timer_settime(timer, 0, &period, nullptr));
  while (signal_count < 4) pause();
  PRINT(last_signal.si_code == SI_TIMER);
  PRINT(timer_delete(timer));
}

}  // namespace

int main(int argument_count, char** arguments) {
  if (argument_count == 3) return static_cast<int>(std::strtol(arguments[2], nullptr, 10));
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  test_processes(arguments[0]);
  test_signals();
  test_memory();
  test_threads();
  test_threads_that_wait();
  test_time();
}
