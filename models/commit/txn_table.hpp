#pragma once

#include <array>
#include <memory>
#include <optional>

#include <faultline/models/commit/transfer.hpp>

namespace faultline::commit {

// A map from transaction ids, which are dense, to small values. Copies share their pages, with copy on write.
template <class Value>
class TxnTable {
 public:
  std::optional<Value> find(TxnId txn) const {
    if (txn / page_size >= pages_.size() || !pages_[txn / page_size]) return std::nullopt;
    return (*pages_[txn / page_size])[txn % page_size];
  }

  void set(TxnId txn, Value value) {
    if (txn / page_size >= pages_.size()) pages_.resize(txn / page_size + 1);
    std::shared_ptr<Page>& page = pages_[txn / page_size];
    if (page.use_count() != 1) page = std::allocate_shared<Page>(PoolAllocator<Page>(), page ? *page : Page());
    (*page)[txn % page_size] = value;
  }

  size_t get_page_count() const { return pages_.size(); }

 private:
  static constexpr TxnId page_size = 256;
  using Page = std::array<std::optional<Value>, page_size>;

  PoolVector<std::shared_ptr<Page>> pages_;
};

}  // namespace faultline::commit
