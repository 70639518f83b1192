#pragma once

#include <faultline/models/commit/in_doubt.hpp>

namespace faultline::commit {

struct BankSettings {
  uint32_t accounts = 4;  // On each participant.
  int64_t opening_balance = 100;
  Duration lock_timeout = 500ms;
};

// One participant's accounts in memory, with an exclusive lock on each.
class Accounts {
 public:
  Accounts(Node& node, const BankSettings& settings)
      : node_(node),
        lock_timeout_(settings.lock_timeout),
        accounts_(settings.accounts, Account{settings.opening_balance}) {}

  // Waits until none of the accounts is locked, or `is_cancelled()`. Returns false after the lock timeout.
  template <class IsCancelled>
  bool wait_for_locks(TxnId txn, const PoolVector<Posting>& postings, IsCancelled is_cancelled) {
    const bool done = node_.wait_until(
        released_, [&] { return is_cancelled() || are_locks_free(txn, postings); }, lock_timeout_, "a lock");
    if (node_.tracing()) trace_waiting(txn, nullptr);
    return done;
  }

  // Returns nullopt if an account would be overdrawn.
  std::optional<Balances> get_balances_after(const PoolVector<Posting>& postings) const;
  void write(const Balances& balances);
  Balances get_all_balances() const;
  size_t size() const { return accounts_.size(); }

  // Waiters are reported to `doubt`, which must stay valid until unlock().
  void lock(const Balances& balances, const InDoubtPeriod& doubt);
  void unlock(const Balances& balances);

 private:
  struct Account {
    int64_t balance;
    const InDoubtPeriod* holder = nullptr;
  };

  bool are_locks_free(TxnId txn, const PoolVector<Posting>& postings);
  void trace_waiting(TxnId txn, const InDoubtPeriod* holder);

  Node& node_;
  Duration lock_timeout_;
  PoolVector<Account> accounts_;
  Signal released_;
  PoolMap<TxnId, TxnId> traced_waits_;  // From waiter to holder, while tracing.
};

}  // namespace faultline::commit
