#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include <faultline/kernel/pool.hpp>

namespace faultline::raft {

// Identifies a request across its retries. A client's sequence numbers increase; 0 means "no request id".
struct RequestId {
  uint32_t client = 0;
  uint64_t sequence = 0;
  uint64_t min_running = 0;  // The client never retries a request with a lower sequence number.
};

// The results of requests that may still be retried, for at-most-once execution. It is part of a Raft group's
// replicated state: update it when applying an entry, and copy it into snapshots and into the children of a split.
template <class Result>
class RetryTable {
 public:
  // Returns the recorded result of `request`, or null. The pointer is valid until the table changes.
  const Result* find(const RequestId& request) const {
    const auto client = std::ranges::find(clients_, request.client, &Client::id);
    if (client == clients_.end()) return nullptr;
    const auto entry = std::ranges::find(client->entries, request.sequence, &Entry::sequence);
    return entry != client->entries.end() ? &entry->result : nullptr;
  }

  // True if the client no longer waits for `request`. Its result may have been erased, so it must not execute.
  bool is_abandoned(const RequestId& request) const {
    const auto client = std::ranges::find(clients_, request.client, &Client::id);
    return client != clients_.end() && request.sequence < client->min_running;
  }

  // Stores `result`, and erases the client's results below `request.min_running`.
  void record(const RequestId& request, Result result) {
    auto client = std::ranges::find(clients_, request.client, &Client::id);
    if (client == clients_.end()) client = clients_.insert(client, {request.client});
    client->min_running = std::max(client->min_running, request.min_running);
    client->max_sequence = std::max(client->max_sequence, request.sequence);
    min_max_sequence_ = std::min(min_max_sequence_, client->max_sequence);
    auto& entries = client->entries;
    const auto is_obsolete = [&](const Entry& entry) { return entry.sequence < client->min_running; };
    if (entries.size() == 1 && is_obsolete(entries.front())) {
      entries.front() = {request.sequence, std::move(result)};
    } else {
      std::erase_if(entries, is_obsolete);
      entries.push_back({request.sequence, std::move(result)});
    }
  }

  // Returns the recorded result of `request`, after recording that of `execute()` if there was none. Returns null if
  // `request` is abandoned.
  template <class Execute>
  const Result* once(const RequestId& request, Execute execute) {
    if (is_abandoned(request)) return nullptr;
    if (const Result* result = find(request)) return result;
    record(request, execute());
    return find(request);
  }

  // Erases the clients with no request at or above `min_sequence`. The caller must reject such requests from now on.
  void erase_idle_clients(uint64_t min_sequence) {
    if (min_sequence <= min_max_sequence_) return;
    std::erase_if(clients_, [&](const Client& client) { return client.max_sequence < min_sequence; });
    min_max_sequence_ =
        clients_.empty() ? UINT64_MAX : std::ranges::min_element(clients_, {}, &Client::max_sequence)->max_sequence;
  }

  auto fields() const { return std::tie(clients_); }

 private:
  struct Entry {
    uint64_t sequence = 0;
    Result result;
  };
  struct Client {
    uint32_t id = 0;
    uint64_t min_running = 0;
    uint64_t max_sequence = 0;
    PoolVector<Entry> entries;
  };

  PoolVector<Client> clients_;
  uint64_t min_max_sequence_ = UINT64_MAX;  // No client's `max_sequence` is lower.
};

}  // namespace faultline::raft
