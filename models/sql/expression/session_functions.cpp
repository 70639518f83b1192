// The functions that use the Environment.
#include <faultline/models/placement/yb_hash.hpp>
#include <faultline/models/sql/expression/function.hpp>

namespace faultline::sql {
namespace {

Value generate_uuid(const Call& call) {
  std::string bytes;
  for (int half = 0; half < 2; ++half) placement::append_big_endian(bytes, call.environment->draw_random_bits());
  bytes[6] = static_cast<char>((bytes[6] & 0x0f) | 0x40);  // Version 4.
  bytes[8] = static_cast<char>((bytes[8] & 0x3f) | 0x80);  // The variant of RFC 4122.
  return Value::from_bytes(bytes);
}

Value set_sequence(const Call& call) {
  call.environment->set_sequence_value(call.get_text(0), call.get_integer(1),
                                       call.arguments.size() == 2 || call[2].is_true());
  return call[1];
}

}  // namespace

void add_session_functions(OverloadTable& table) {
  using enum TypeId;
  for (const char* name : {"now", "transaction_timestamp"})
    table.add(
        name, timestamptz, {},
        [](const Call& call) { return Value::from_integer(call.environment->get_transaction_timestamp()); },
        Volatility::stable);
  const auto add_volatile = [&](std::string_view name, TypeId result_type,
                                std::initializer_list<TypeId> parameter_types,
                                Overload::Implementation implementation) {
    table.add(name, result_type, parameter_types, implementation, Volatility::volatile_call);
  };
  add_volatile("clock_timestamp", timestamptz, {},
               [](const Call& call) { return Value::from_integer(call.environment->get_clock_timestamp()); });
  add_volatile("random", float8, {}, [](const Call& call) {
    return Value::from_real(static_cast<double>(call.environment->draw_random_bits() >> 11) * 0x1p-53);
  });
  add_volatile("gen_random_uuid", uuid, {}, generate_uuid);
  add_volatile("nextval", int8, {text}, [](const Call& call) {
    return Value::from_integer(call.environment->advance_sequence(call.get_text(0)));
  });
  add_volatile("currval", int8, {text}, [](const Call& call) {
    return Value::from_integer(call.environment->get_sequence_value(call.get_text(0)));
  });
  add_volatile("setval", int8, {text, int8}, set_sequence);
  add_volatile("setval", int8, {text, int8, boolean}, set_sequence);
  add_volatile("set_config", text, {text, text, boolean}, [](const Call& call) {
    if (call[2].is_true()) throw_unsupported("set_config with is_local");
    call.environment->set_setting(call.get_text(0), call.get_text(1));
    return call[1];
  });
}

}  // namespace faultline::sql
