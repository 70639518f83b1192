#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include <faultline/devices/file.hpp>
#include <faultline/devices/volume.hpp>

namespace faultline {
namespace {

// A record is its checksum, its length and its bytes. The checksum covers the other two.
constexpr size_t word_size = 4;

uint32_t compute_checksum(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

uint32_t load_word(std::string_view bytes) {
  return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
}

std::string prepend_word(uint32_t word, std::string_view bytes) {
  std::string result(word_size, '\0');
  boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(result.data()), word);
  return result += bytes;
}

}  // namespace

uint64_t File::size() const { return inode_->get_size(); }
StorageObject& File::get_storage_object() const { return *inode_; }

std::expected<std::string, IoStatus> File::try_read(uint64_t offset, uint64_t length) const {
  if (const IoStatus status = inode_->begin_read(); status != IoStatus::ok) return std::unexpected(status);
  return inode_->get_contents().read(offset, length);
}

std::string File::read(uint64_t offset, uint64_t length) const {
  if (auto bytes = try_read(offset, length)) return *std::move(bytes);
  inode_->get_disk().exit_after_error();
  return {};
}

IoStatus File::write(uint64_t offset, std::string_view bytes) {
  return inode_->submit(Inode::Write::make(offset, bytes), false);
}

IoStatus File::truncate(uint64_t size) { return inode_->submit({.offset = size, .is_truncation = true}, true); }

RecordFile::RecordFile(File file) : file_(std::move(file)) {
  const std::string contents = file_.read();
  std::string_view tail = contents;
  while (tail.size() >= 2 * word_size) {
    const size_t length = load_word(tail.substr(word_size));
    const std::string_view payload = tail.substr(word_size, word_size + length);
    if (payload.size() != word_size + length || compute_checksum(payload) != load_word(tail)) break;
    recovered_.emplace_back(payload.substr(word_size));
    tail.remove_prefix(word_size + payload.size());
  }
  had_damage_ = !tail.empty();

  Inode& inode = *file_.inode_;
  IoStatus status = IoStatus::ok;
  if (had_damage_)
    status = inode.submit({.offset = contents.size() - tail.size(), .is_truncation = true, .is_repair = true}, true);
  // Without this sync, intact records behind the damage could reappear after the next power loss. The truncation may
  // be that of an earlier process that was killed.
  if (status == IoStatus::ok && inode.has_unsynced_repair()) status = file_.sync();
  if (status != IoStatus::ok) inode.get_disk().exit_after_error();
}

IoStatus RecordFile::append(std::string_view record) {
  const std::string payload = prepend_word(static_cast<uint32_t>(record.size()), record);
  return file_.inode_->submit({file_.size(), prepend_word(compute_checksum(payload), payload)}, true);
}

IoStatus RecordFile::sync() {
  const IoStatus status = file_.sync();
  if (status == IoStatus::ok) file_.inode_->get_volume().make_changes_durable(file_.inode_->creation_change_number);
  return status;
}

}  // namespace faultline
