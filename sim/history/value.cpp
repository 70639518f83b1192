#include <faultline/history/value.hpp>

namespace faultline::history {

Value Value::keyword(std::string_view name) {
  Value made(name);
  made.kind = Kind::keyword;
  return made;
}

bool Value::operator==(const Value& other) const = default;

}  // namespace faultline::history
