#include <faultline/models/commit/accounts.hpp>

namespace faultline::commit {

void Accounts::trace_waiting(TxnId txn, const InDoubtPeriod* holder) {
  const std::string name = fmt::format("queued txn={}", txn);
  if (holder == nullptr) {
    if (traced_waits_.erase(txn) > 0) node_.hide(name);
  } else if (std::exchange(traced_waits_[txn], holder->txn()) != holder->txn()) {
    node_.show(name, fmt::format("behind txn={}", holder->txn()));
  }
}

bool Accounts::are_locks_free(TxnId txn, const PoolVector<Posting>& postings) {
  bool free = true;
  for (const Posting& posting : postings) {
    if (const auto* holder = accounts_[posting.account].holder) {
      holder->add_waiter(txn);
      if (node_.tracing() && free) trace_waiting(txn, holder);
      free = false;
    }
  }
  if (!free) node_.sometimes(true, "a transaction waits for a lock");
  return free;
}

std::optional<Balances> Accounts::get_balances_after(const PoolVector<Posting>& postings) const {
  Balances balances;
  for (const auto& [account, amount] : postings) {
    balances.push_back({account, accounts_[account].balance + amount});
    if (balances.back().value < 0) return std::nullopt;
  }
  return balances;
}

void Accounts::write(const Balances& balances) {
  for (const auto& [account, value] : balances) accounts_[account].balance = value;
}

Balances Accounts::get_all_balances() const {
  Balances balances;
  for (uint32_t account = 0; account < accounts_.size(); ++account)
    balances.push_back({account, accounts_[account].balance});
  return balances;
}

void Accounts::lock(const Balances& balances, const InDoubtPeriod& doubt) {
  for (const Balance& balance : balances) accounts_[balance.account].holder = &doubt;
}

void Accounts::unlock(const Balances& balances) {
  for (const Balance& balance : balances) accounts_[balance.account].holder = nullptr;
  released_.notify_all();
}

}  // namespace faultline::commit
