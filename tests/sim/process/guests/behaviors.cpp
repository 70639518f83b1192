// Small behaviors for the tests of the process simulator. The first argument selects one.

#include <cpuid.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

pthread_mutex_t balance_mutex = PTHREAD_MUTEX_INITIALIZER;
int balance = 0;
bool releases_lock_early = false;

void* deposit(void* /*unused*/) {
  for (int count = 0; count < 3; ++count) {
    pthread_mutex_lock(&balance_mutex);
    const int old_balance = balance;
    if (releases_lock_early) {
      pthread_mutex_unlock(&balance_mutex);
      pthread_mutex_lock(&balance_mutex);
    }
    balance = old_balance + 1;
    pthread_mutex_unlock(&balance_mutex);
  }
  return nullptr;
}

int run_deposits(bool has_lost_update) {
  releases_lock_early = has_lost_update;
  pthread_t threads[2];
  for (pthread_t& thread : threads) pthread_create(&thread, nullptr, deposit, nullptr);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  std::printf("balance %d\n", balance);
  return balance == 6 ? 0 : 1;
}

// Prints everything that could differ between two runs on a real machine.
int print_entropy() {
  unsigned long long random_word = 0;
  if (getrandom(&random_word, sizeof random_word, 0) < 0) return 1;
  unsigned long long instruction_word = 0;
  asm volatile("rdrand %0" : "=r"(instruction_word));
  unsigned features[4]{};
  __cpuid(1, features[0], features[1], features[2], features[3]);
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  std::printf("random %llx %llx\nrdrand-supported %d\n", random_word, instruction_word, (features[2] & bit_RDRND) != 0);
  std::printf("time %ld %ld %llu\n", time.tv_sec, time.tv_nsec, __builtin_ia32_rdtsc());
  std::printf("addresses %p %p %lx\nuser %u\n", static_cast<void*>(&time), sbrk(0), getauxval(AT_BASE), getuid());
  return 0;
}

// Makes a syscall with an instruction of the simulator's stub, which Syscall User Dispatch lets through.
long call_host(long number, const void* first, long second) {
  const auto* stub = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));  // NOLINT(performance-no-int-to-ptr)
  const void* instruction = memmem(stub, 16384, "\x0f\x05", 2);
  asm volatile("call *%3" : "+a"(number) : "D"(first), "S"(second), "b"(instruction) : "rcx", "r11", "memory");
  return number;
}

}  // namespace

int main(int argument_count, char** arguments) {
  const auto is_selected = [&](const char* name) { return argument_count > 1 && std::strcmp(arguments[1], name) == 0; };
  if (is_selected("deposit")) return run_deposits(false);
  if (is_selected("lost-update")) return run_deposits(true);
  if (is_selected("entropy")) return print_entropy();
  if (is_selected("unsupported")) return static_cast<int>(syscall(SYS_vhangup));
  if (is_selected("host-unlink")) return static_cast<int>(call_host(SYS_unlink, arguments[2], 0));
  if (is_selected("host-truncate")) return static_cast<int>(call_host(SYS_open, arguments[2], O_WRONLY | O_TRUNC));
  if (is_selected("crash")) {
    dprintf(STDERR_FILENO, "last words\n");
    __builtin_trap();
  }
  for (volatile bool spins = is_selected("spin"); spins;) {
  }
  return 2;
}
