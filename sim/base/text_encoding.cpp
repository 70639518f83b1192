#include <algorithm>

#include <boost/locale/encoding_utf.hpp>

#include <faultline/base/text_encoding.hpp>

namespace faultline {

std::string decode_text_file(std::string bytes) {
  const bool is_big_endian = bytes.starts_with("\xfe\xff");
  if (is_big_endian || bytes.starts_with("\xff\xfe")) {
    std::u16string units;
    for (size_t offset = 2; offset + 1 < bytes.size(); offset += 2)
      units += static_cast<char16_t>(static_cast<uint8_t>(bytes[offset + (is_big_endian ? 0 : 1)]) << 8 |
                                     static_cast<uint8_t>(bytes[offset + (is_big_endian ? 1 : 0)]));
    bytes = boost::locale::conv::utf_to_utf<char>(units);
  } else if (bytes.starts_with("\xef\xbb\xbf")) {
    bytes.erase(0, 3);
  }
  if (!bytes.contains('\n')) std::ranges::replace(bytes, '\r', '\n');
  return bytes;
}

}  // namespace faultline
