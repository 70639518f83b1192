#include <faultline/models/sql/ddl/schema_editor.hpp>
#include <faultline/models/sql/expression/binder.hpp>
#include <faultline/models/sql/expression/function.hpp>

namespace faultline::sql {
namespace {

const PgQuery__DefElem* find_option(NodeList options, std::string_view name) {
  for (const PgQuery__Node* node : options)
    if (node->def_elem->defname == name) return node->def_elem;
  return nullptr;
}

int64_t get_max_integer(TypeId type) {
  return type == TypeId::int2 ? INT16_MAX : type == TypeId::int4 ? INT32_MAX : INT64_MAX;
}

std::string quote_identifier(const std::string& name) {
  std::string quoted = "\"";
  for (const char byte : name) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

}  // namespace

void SchemaEditor::apply_sequence_options(Sequence& sequence, NodeList options, bool is_new) {
  // An option without a value, such as NO MINVALUE, selects `default_value`.
  const auto read_number = [&](std::string_view name, int64_t& number, int64_t default_value) {
    const PgQuery__DefElem* option = find_option(options, name);
    if (option != nullptr && option->arg != nullptr)
      number = parse_value(get_constant_text(*option->arg), TypeId::int8).get_integer();
    else if (option != nullptr || is_new)
      number = default_value;
  };
  SequenceState state = SequenceState::decode(
      sequence, find_row(contents.get_rows(get_sequence_relation().id), SequenceState::make_key(sequence)));
  if (const PgQuery__DefElem* type = find_option(options, "as")) {
    if (!is_new) throw_unsupported("ALTER SEQUENCE ... AS", type->location);
    sequence.type = bind_type_name(*type->arg->type_name).id;
  }
  if (!is_integer(sequence.type))
    throw SqlError(sqlstate::invalid_parameter_value, "a sequence's type must be smallint, integer, or bigint");
  const int64_t type_max = get_max_integer(sequence.type);
  read_number("increment", sequence.increment, 1);
  read_number("minvalue", sequence.min, sequence.increment > 0 ? 1 : -type_max - 1);
  read_number("maxvalue", sequence.max, sequence.increment > 0 ? type_max : -1);
  read_number("start", sequence.start, sequence.increment > 0 ? sequence.min : sequence.max);
  read_number("cache", sequence.cache_size, 1);
  read_number("restart", state.last_value, sequence.start);
  if (find_option(options, "restart") != nullptr) state.is_called = false;
  if (const PgQuery__DefElem* cycle = find_option(options, "cycle")) sequence.is_cyclic = get_boolean_option(*cycle);
  if (sequence.increment == 0 || sequence.cache_size < 1)
    throw SqlError(sqlstate::invalid_parameter_value, "INCREMENT must not be zero, and CACHE must be at least 1");
  if (sequence.min >= sequence.max || sequence.max > type_max || sequence.min < -type_max - 1)
    throw SqlError(sqlstate::invalid_parameter_value,
                   "MINVALUE ({}) must be less than MAXVALUE ({}), and both must fit {}", sequence.min, sequence.max,
                   format_type(sequence.type));
  for (const int64_t value : {sequence.start, state.last_value})
    if (value < sequence.min || value > sequence.max)
      throw SqlError(sqlstate::invalid_parameter_value,
                     "the start or current value ({}) is outside MINVALUE ({}) and MAXVALUE ({})", value, sequence.min,
                     sequence.max);
  set_sequence_state(contents, sequence, state);

  if (const PgQuery__DefElem* owner = find_option(options, "owned_by")) {
    std::vector<std::string_view> parts = get_strings(SQL_LIST(*owner->arg->list, items));
    const std::string_view column = parts.back();
    parts.pop_back();
    sequence.owner_table = 0;
    if (parts.empty() && column == "none") return;
    const Table& table = catalog_.get_table(QualifiedName::from_parts(parts), settings.search_path);
    table.get_column(column);
    sequence.owner_table = table.id;
  }
}

void SchemaEditor::create_sequence(const PgQuery__CreateSeqStmt& statement) {
  if (const std::optional<SchemaObject> object = make_object(*statement.sequence, statement.if_not_exists != 0))
    apply_sequence_options(catalog_.sequences[object->id] = {*object}, SQL_LIST(statement, options), true);
}

void SchemaEditor::alter_sequence(const PgQuery__AlterSeqStmt& statement) {
  const QualifiedName name = QualifiedName::from_tree(*statement.sequence);
  if (statement.missing_ok != 0 && !catalog_.find_object(name, settings.search_path)) return;
  apply_sequence_options(catalog_.sequences.at(catalog_.get_sequence(name, settings.search_path).id),
                         SQL_LIST(statement, options), false);
}

void SchemaEditor::add_owned_sequence(Table& table, int column_index, NodeList options) {
  Column& column = table.columns[column_index];
  const PgQuery__DefElem* given_name = find_option(options, "sequence_name");
  const std::string name = given_name != nullptr
                               ? std::string(get_strings(SQL_LIST(*given_name->arg->list, items)).back())
                               : choose_name(table, column.name, "seq");
  require_unused_name(table.schema, name);
  const ObjectId id = ++last_object_id;
  Sequence& sequence = catalog_.sequences[id] = {{id, table.schema, name}, column.type.id};
  apply_sequence_options(sequence, options, true);
  sequence.owner_table = table.id;
  column.is_not_null = true;
  column.default_sequence = id;
  column.default_value = coerce_expression(make_nextval_call(sequence), column.type, CastContext::assignment);
}

ExpressionPointer SchemaEditor::make_nextval_call(const Sequence& sequence) {
  const std::string name = quote_identifier(sequence.schema) + "." + quote_identifier(sequence.name);
  return make_function_call("nextval", {make_constant(Value::from_bytes(name), TypeId::text)});
}

}  // namespace faultline::sql
