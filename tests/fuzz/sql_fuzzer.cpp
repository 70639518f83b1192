// The script reader, the token pass and the parser: any input gives statements or a SqlError.

#include <cstdlib>

#include <faultline/models/sql/parser/parser.hpp>
#include <faultline/models/sql/parser/script_reader.hpp>
#include <faultline/models/sql/types/error.hpp>

namespace {

// The token pass may only replace bytes with spaces.
void check_statement(const std::string& text) {
  try {
    const faultline::sql::ParsedStatement parsed(text);
    const std::string& lifted = parsed.get_clauses().text;
    if (lifted.size() != text.size()) std::abort();
    for (size_t offset = 0; offset < text.size(); ++offset)
      if (lifted[offset] != text[offset] && lifted[offset] != ' ') std::abort();
  } catch (const faultline::sql::SqlError& error) {
    if (error.location > std::ssize(text)) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string script(reinterpret_cast<const char*>(data), size);
  check_statement(script);
  faultline::sql::ScriptReader reader(script, "fuzz");
  while (const auto item = reader.read_item()) {
    check_statement(item->text);
    if (item->text.starts_with("COPY")) reader.read_copy_data();
  }
  return 0;
}
