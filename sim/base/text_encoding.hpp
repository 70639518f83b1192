#pragma once

#include <string>

namespace faultline {

// Returns the text of a file without its byte order mark, and as UTF-8 if that mark is UTF-16's. In a text without any
// line feed, each carriage return becomes one.
std::string decode_text_file(std::string bytes);

}  // namespace faultline
