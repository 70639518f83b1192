#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include <boost/endian/conversion.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <faultline/kernel/pool.hpp>

namespace faultline::store {

// Base class of immutable, reference-counted values. Nodes share them by pointer instead of copying bytes.
template <class T>
struct Counted : Pooled {
  Counted() = default;
  Counted(const Counted& /*other*/) {}
  Counted& operator=(const Counted&) = delete;

  uint32_t use_count() const { return use_count_; }

 private:
  friend void intrusive_ptr_add_ref(const Counted* object) { ++object->use_count_; }
  friend void intrusive_ptr_release(const Counted* object) {
    if (--object->use_count_ == 0) object->destroy();
  }
  // Not inlined, since it would make up most of the code of every class that has a Shared member.
  [[gnu::noinline]] void destroy() const { delete static_cast<const T*>(this); }

  mutable uint32_t use_count_ = 0;
};

template <class T>
using Shared = boost::intrusive_ptr<const T>;

// An immutable byte string with lexicographic order. Every replica copies and compares each key several times, so the
// first seven bytes are packed into one integer, and the rest is shared.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string_view bytes);

  bool empty() const { return head_ == 0; }
  size_t size() const { return tail_ ? head_bytes + tail_->bytes.size() : head_ & 0xff; }
  std::string str() const;

  bool operator==(const Bytes& other) const {
    return head_ == other.head_ && (tail_ == other.tail_ || compare_tails(other) == 0);
  }
  [[gnu::always_inline]] std::strong_ordering operator<=>(const Bytes& other) const {
    if (head_ != other.head_ || !tail_) return head_ <=> other.head_;
    return compare_tails(other) <=> 0;
  }

  auto fields() const { return std::tuple(tail_ ? head_ ^ tail_->hash : head_); }

 protected:
  // Returns `function(std::string_view)` of the bytes. Short ones are not copied to a string.
  template <class Function>
  auto visit_bytes(Function function) const {
    if (tail_) return function(std::string_view(str()));
    const auto head = get_head_bytes();
    return function(std::string_view(head.data(), head_ & 0xff));
  }

 private:
  static constexpr size_t head_bytes = 7;

  std::array<char, head_bytes + 1> get_head_bytes() const {
    return std::bit_cast<std::array<char, head_bytes + 1>>(boost::endian::native_to_big(head_));
  }

  struct Tail : Counted<Tail> {
    explicit Tail(std::string_view rest);
    std::string bytes;
    uint64_t hash;
  };

  [[gnu::pure]] int compare_tails(const Bytes& other) const;

  uint64_t head_ = 0;  // The first bytes in big-endian order, then the size, or 8 if there is a tail.
  Shared<Tail> tail_;
};

}  // namespace faultline::store
