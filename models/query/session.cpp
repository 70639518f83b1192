// Transactions, and the read and write requests that all statements use.

#include <faultline/base/error.hpp>
#include <faultline/models/query/session.hpp>

namespace faultline::query {

int64_t Cost::count_tablet_requests() const {
  int64_t total = 0;
  for (const auto& [tablet, requests] : usage.requests) total += requests;
  return total;
}

bool Session::transact(const std::function<void()>& body, store::Isolation isolation) {
  if (transaction_ != nullptr) {
    body();
    return true;
  }
  for (int retries = 0;; ++retries, ++cost_.retries) {
    bool committed = false;
    const store::Failure failure = try_transaction(body, isolation, committed);
    if (failure == store::Failure::none) return committed;
    if (failure != store::Failure::conflict || retries == max_retry_count) throw StatementFailed(failure);
    server_.node.sleep(server_.node.random_duration("retry-backoff", 0ms, 2ms * (1 << std::min(retries, 7))));
  }
}

store::Failure Session::try_transaction(const std::function<void()>& body, store::Isolation isolation,
                                        bool& committed) {
  store::Transaction transaction(server_, isolation, {.stats = &cost_.usage});
  const auto clear_transaction = [](Session* session) { session->transaction_ = nullptr; };
  const std::unique_ptr<Session, decltype(clear_transaction)> guard(this, clear_transaction);
  transaction_ = &transaction;
  store::Failure failure = store::Failure::none;
  try {
    body();
  } catch (const StatementFailed& failed) {
    failure = failed.failure;
  }
  if (failure != store::Failure::none) transaction.abort();
  committed = transaction.commit();
  return failure != store::Failure::none ? failure : transaction.failure();
}

void Session::roll_back() {
  if (transaction_ == nullptr) throw InputError("there is no transaction to roll back");
  transaction_->abort();
}

store::Rows Session::unwrap_rows(std::optional<store::Rows> rows) {
  ++cost_.read_requests;
  if (!rows) throw StatementFailed(transaction_->failure());
  return std::move(*rows);
}

store::Rows Session::read(PoolVector<store::Key> keys, store::Lock lock) {
  return keys.empty() ? store::Rows() : unwrap_rows(transaction_->read(std::move(keys), lock));
}

void Session::write(store::RowOperations operations) {
  std::ranges::sort(operations, {}, &store::RowOperation::key);
  if (std::ranges::adjacent_find(operations, {}, &store::RowOperation::key) != operations.end())
    throw StatementFailed(store::Failure::duplicate_key);
  ++cost_.write_requests;
  if (!transaction_->write(std::move(operations))) throw StatementFailed(transaction_->failure());
}

}  // namespace faultline::query
