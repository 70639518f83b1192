#pragma once

#include <any>
#include <memory>
#include <string>
#include <utility>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <faultline/kernel/pool.hpp>
#include <faultline/models/raft/hybrid_time.hpp>
#include <faultline/models/raft/types.hpp>
#include <faultline/values/digest.hpp>
#include <faultline/values/printer.hpp>

namespace faultline::raft {

// A new leader's first entry.
struct NoOp {};

// A log entry holding a NoOp, a Config or a command of any type that could be a message. It is immutable once its
// leader has appended it, so logs, messages and disks share one object where a real system would copy bytes.
class Entry : public boost::intrusive_ref_counter<Entry, boost::thread_unsafe_counter>, public Pooled {
 public:
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  virtual ~Entry() = default;

  LogId id() const { return {term, index}; }
  bool is_command() const { return type_ != &type_tag<NoOp> && type_ != &type_tag<Config>; }

  // The content, or null if it has another type.
  template <class Content>
  const Content* as() const;

  // The content is digested once, however often the entry is sent or written.
  auto fields() const { return std::tie(time, digest_); }
  virtual std::string describe(Printer printer) const = 0;

  Index index = 0;
  Term term = 0;
  Term previous_term = 0;  // Of the preceding entry in the log of the leader that created it. For checkers.
  HybridTime time = 0;     // Strictly increasing along a log.

 protected:
  template <class Content>
  static inline char type_tag = 0;

  Entry(const char* type, uint64_t digest) : type_(type), digest_(digest) {}

 private:
  const char* type_;
  uint64_t digest_;
};

template <class Content>
class EntryOf final : public Entry {
 public:
  explicit EntryOf(Content value) : Entry(&type_tag<Content>, digest_of(value, {})), content(std::move(value)) {}

  std::string describe(Printer printer) const override {
    return std::to_string(index) + '/' + std::to_string(term) + ':' + std::string(reflect::type_name<Content>) + '{' +
           printer.print(content) + '}';
  }

  Content content;
};

template <class Content>
const Content* Entry::as() const {
  return type_ == &type_tag<Content> ? &static_cast<const EntryOf<Content>*>(this)->content : nullptr;
}

using EntryRef = boost::intrusive_ptr<const Entry>;
using UnstampedEntry = boost::intrusive_ptr<Entry>;  // Its index, term and time are not set yet.

template <class Content>
UnstampedEntry make_entry(Content content) {
  return new EntryOf<Content>(std::move(content));
}

// An image of a state machine that reflects at least the entries up to `last`.
struct Snapshot {
  LogId last;
  HybridTime time = 0;  // Of entry `last`.
  Config config;        // In effect at entry `last`.
  uint64_t bytes = 0;   // Determines how long a transfer to another node takes.
  std::any image;

  auto fields() const { return std::tie(last, time, config, bytes); }

  template <class State>
  const State& state() const {
    return std::any_cast<const State&>(image);
  }
};

using SnapshotRef = std::shared_ptr<const Snapshot>;

inline SnapshotRef make_snapshot(Snapshot&& snapshot) {
  return std::allocate_shared<const Snapshot>(PoolAllocator<Snapshot>(), std::move(snapshot));
}

// The initial state of every initial member of a group. Its index is 1, so that an empty log is behind it.
inline SnapshotRef make_bootstrap_snapshot(Config config, std::any image, uint64_t bytes = 0, HybridTime time = 0) {
  const LogId first{.term = 0, .index = 1};
  config.id = first;
  return make_snapshot({first, time, std::move(config), bytes, std::move(image)});
}

}  // namespace faultline::raft
