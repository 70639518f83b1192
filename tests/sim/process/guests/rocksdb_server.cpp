// Answers each line with the next value of a counter in RocksDB. The first argument says whether writes are synced.

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <mutex>
#include <rocksdb/c.h>
#include <thread>

namespace {

using asio::ip::tcp;

class Counter {
 public:
  explicit Counter(bool syncs) {
    rocksdb_options_t* options = rocksdb_options_create();
    rocksdb_options_set_create_if_missing(options, 1);
    database_ = rocksdb_open(options, "/data", &error_);
    exit_on_error();
    rocksdb_writeoptions_set_sync(write_options_, syncs ? 1 : 0);
  }

  std::string increment() {
    const std::scoped_lock lock(mutex_);
    size_t size = 0;
    char* stored = rocksdb_get(database_, read_options_, "n", 1, &size, &error_);
    std::string value = std::to_string(stored != nullptr ? std::stol(std::string(stored, size)) + 1 : 1);
    rocksdb_free(stored);
    rocksdb_put(database_, write_options_, "n", 1, value.data(), value.size(), &error_);
    exit_on_error();
    return value;
  }

 private:
  void exit_on_error() const {
    if (error_ == nullptr) return;
    std::fprintf(stderr, "%s\n", error_);
    std::_Exit(1);
  }

  std::mutex mutex_;
  rocksdb_t* database_;
  rocksdb_readoptions_t* read_options_ = rocksdb_readoptions_create();
  rocksdb_writeoptions_t* write_options_ = rocksdb_writeoptions_create();
  char* error_ = nullptr;
};

void serve(tcp::socket& connection, Counter& counter) {
  asio::error_code error;
  for (char byte = 0; connection.read_some(asio::buffer(&byte, 1), error) == 1;)
    if (byte == '\n') connection.write_some(asio::buffer(counter.increment() + "\n"), error);
}

void accept_connections(tcp::acceptor& acceptor, Counter& counter) {
  acceptor.async_accept([&](asio::error_code error, tcp::socket connection) {
    if (!error)
      std::thread([&counter, connection = std::move(connection)]() mutable { serve(connection, counter); }).detach();
    accept_connections(acceptor, counter);
  });
}

}  // namespace

int main(int /*argument_count*/, char** arguments) try {
  Counter counter(std::string(arguments[1]) == "true");
  asio::io_context context;
  tcp::acceptor acceptor(context, {tcp::v4(), 7000});
  accept_connections(acceptor, counter);
  context.run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
