#pragma once

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <grp.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include <faultline/base/files.hpp>
#include <faultline/base/format.hpp>

namespace faultline::test {

// A real PostgreSQL with the C collation, UTC and fsync=off. It keeps its files in a temporary directory, and listens
// only on a Unix socket there. The constructor removes libpq's PG* variables from the environment.
class PostgresServer {
 public:
  static bool is_installed() { return std::filesystem::exists(FAULTLINE_POSTGRES_DIRECTORY "/initdb"); }

  PostgresServer() {
    for (char** entry = environ; *entry != nullptr;) {
      const std::string name(*entry, std::string_view(*entry).find('='));
      name.starts_with("PG") ? static_cast<void>(unsetenv(name.c_str())) : static_cast<void>(++entry);
    }
    if (mkdtemp(directory_.data()) == nullptr ||
        (owner_ != nullptr && chown(directory_.c_str(), owner_->pw_uid, owner_->pw_gid) != 0))
      throw std::system_error(errno, std::generic_category(), directory_);
    try {
      run_program(
          {"initdb", "-D", "data", "-U", "postgres", "--auth=trust", "--locale=C", "--encoding=UTF8", "--no-sync"});
      server_ = start_program({"postgres", "-D", "data", "-k", directory_, "-c", "listen_addresses=", "-c", "fsync=off",
                               "-c", "timezone=UTC", "-c", "jit=off", "-c", "log_min_messages=fatal"});
      for (int attempt = 0; PQping(get_connection_string().c_str()) != PQPING_OK; ++attempt) {
        if (attempt == 1200) throw std::runtime_error("postgres did not start: " + read_log());
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      }
    } catch (...) {
      stop();
      throw;
    }
  }
  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;
  ~PostgresServer() { stop(); }

  std::string get_connection_string() const {
    return fmt::format("host='{}' user=postgres dbname=postgres", directory_);
  }

  // Runs one of PostgreSQL's programs to its end.
  void run_program(const std::vector<std::string>& arguments) const {
    int status = 0;
    waitpid(start_program(arguments), &status, 0);
    if (status != 0) throw std::runtime_error(arguments[0] + " failed: " + read_log());
  }

  pid_t get_process_id() const { return server_; }

 private:
  pid_t start_program(std::vector<std::string> arguments) const {
    arguments[0].insert(0, FAULTLINE_POSTGRES_DIRECTORY "/");
    std::vector<char*> pointers(arguments.size() + 1);
    std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child > 0) return child;
    const int log = open((directory_ + "/log").c_str(), O_WRONLY | O_CREAT | O_APPEND, 0644);
    const bool has_identity =
        owner_ == nullptr || (setgroups(0, nullptr) == 0 && setgid(owner_->pw_gid) == 0 && setuid(owner_->pw_uid) == 0);
    if (has_identity && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 &&
        chdir(directory_.c_str()) == 0 && prctl(PR_SET_PDEATHSIG, SIGQUIT) == 0)
      execv(pointers[0], pointers.data());
    _exit(127);
  }

  std::string read_log() const { return read_file(directory_ + "/log", size_t{1} << 30); }

  void stop() const {
    if (server_ > 0 && kill(server_, SIGINT) == 0) waitpid(server_, nullptr, 0);
    std::error_code ignored;
    std::filesystem::remove_all(directory_, ignored);
  }

  // PostgreSQL refuses to run as root.
  const passwd* owner_ = geteuid() == 0 ? getpwnam("nobody") : nullptr;
  // Not under TMPDIR, which may be private or too long for a socket's path.
  std::string directory_ = "/tmp/faultline-postgres-XXXXXX";
  pid_t server_ = 0;
};

}  // namespace faultline::test
