#include <algorithm>

#include <faultline/base/hash.hpp>
#include <faultline/models/storage/bytes.hpp>

namespace faultline::store {

Bytes::Tail::Tail(std::string_view rest) : bytes(rest), hash(hash_text(rest)) {}

Bytes::Bytes(std::string_view bytes) : head_(std::min(bytes.size(), head_bytes + 1)) {
  for (size_t position = 0; position < std::min(bytes.size(), head_bytes); ++position)
    head_ |= uint64_t{static_cast<uint8_t>(bytes[position])} << (8 * (head_bytes - position));
  if (bytes.size() > head_bytes) tail_ = new Tail(bytes.substr(head_bytes));
}

[[gnu::noinline]] int Bytes::compare_tails(const Bytes& other) const {
  return tail_->bytes.compare(other.tail_->bytes);
}

std::string Bytes::str() const {
  std::string bytes(get_head_bytes().data(), std::min(size(), head_bytes));
  if (tail_) bytes += tail_->bytes;
  return bytes;
}

}  // namespace faultline::store
