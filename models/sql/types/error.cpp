#include <faultline/models/sql/types/error.hpp>

namespace faultline::sql {

void throw_unsupported(std::string_view feature, int location) {
  SqlError error(sqlstate::feature_not_supported, "{} is not supported", feature);
  error.location = location;
  throw SqlError(std::move(error));
}

}  // namespace faultline::sql
