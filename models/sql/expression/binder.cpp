#include <algorithm>
#include <charconv>

#include <faultline/models/sql/expression/expression_binder.hpp>
#include <faultline/models/sql/expression/function.hpp>
#include <faultline/models/sql/types/numeric.hpp>

namespace faultline::sql {
namespace {

ExpressionPointer bind_constant(const PgQuery__AConst& constant) {
  if (constant.isnull != 0) return make_constant({}, TypeId::unknown);
  switch (constant.val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL:
      return make_constant(Value::from_integer(constant.ival->ival), TypeId::int4);
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
      return make_constant(Value::from_bool(constant.boolval->boolval != 0), TypeId::boolean);
    case PG_QUERY__A__CONST__VAL_SVAL:
      return make_constant(parse_value(constant.sval->sval, TypeId::unknown), TypeId::unknown);
    case PG_QUERY__A__CONST__VAL_FVAL: {
      const std::string_view text = constant.fval->fval;
      int64_t number = 0;
      const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
      if (error != std::errc() || end != text.end()) return make_constant(parse_numeric(text), TypeId::numeric);
      return make_constant(Value::from_integer(number), std::in_range<int32_t>(number) ? TypeId::int4 : TypeId::int8);
    }
    default:
      throw_unsupported("a bit string");
  }
}

// Returns the offset of `node` in the statement's text, or -1.
int get_expression_location(const PgQuery__Node& node) {
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_COLUMN_REF:
      return node.column_ref->location;
    case PG_QUERY__NODE__NODE_A_EXPR:
      return node.a_expr->location;
    case PG_QUERY__NODE__NODE_FUNC_CALL:
      return node.func_call->location;
    case PG_QUERY__NODE__NODE_TYPE_CAST:
      return node.type_cast->type_name->location;
    case PG_QUERY__NODE__NODE_SUB_LINK:
      return node.sub_link->location;
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
      return node.a_array_expr->location;
    case PG_QUERY__NODE__NODE_ROW_EXPR:
      return node.row_expr->location;
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
      return node.collate_clause->location;
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
      return node.sqlvalue_function->location;
    default:
      return -1;
  }
}

}  // namespace

ExpressionPointer ExpressionBinder::bind(const PgQuery__Node& node) {
  try {
    return bind_by_kind(node);
  } catch (SqlError& error) {
    if (error.location < 0) error.location = get_expression_location(node);
    throw;
  }
}

ExpressionPointer ExpressionBinder::bind_by_kind(const PgQuery__Node& node) {
  switch (node.node_case) {
    case PG_QUERY__NODE__NODE_A_CONST:
      return bind_constant(*node.a_const);
    case PG_QUERY__NODE__NODE_COLUMN_REF:
      return bind_column_reference(*node.column_ref);
    case PG_QUERY__NODE__NODE_PARAM_REF:
      return scope_.bind_parameter(node.param_ref->number);
    case PG_QUERY__NODE__NODE_A_EXPR:
      return bind_operator_expression(*node.a_expr);
    case PG_QUERY__NODE__NODE_BOOL_EXPR:
      return bind_logical(*node.bool_expr);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
      return bind_function_call(*node.func_call);
    case PG_QUERY__NODE__NODE_TYPE_CAST: {
      const Type target = bind_type_name(*node.type_cast->type_name);
      return cast_checked(bind(*node.type_cast->arg), target, CastContext::explicit_cast, {});
    }
    case PG_QUERY__NODE__NODE_NULL_TEST:
      return negate_if(node.null_test->nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NOT_NULL,
                       make_is_null(bind(*node.null_test->arg)));
    case PG_QUERY__NODE__NODE_BOOLEAN_TEST:
      return bind_boolean_test(*node.boolean_test);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
      return bind_case(*node.case_expr);
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
      return make_coalesce(bind_list({node.coalesce_expr->args, node.coalesce_expr->n_args}));
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR:
      return make_extremum(node.min_max_expr->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST,
                           bind_list({node.min_max_expr->args, node.min_max_expr->n_args}));
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
      return bind_value_function(*node.sqlvalue_function);
    case PG_QUERY__NODE__NODE_SUB_LINK:
      return bind_sublink(*node.sub_link);
    case PG_QUERY__NODE__NODE_SET_TO_DEFAULT:
      throw SqlError(sqlstate::syntax_error, "DEFAULT is not allowed in this context");
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
      throw_unsupported("an array outside ANY and ALL");
    case PG_QUERY__NODE__NODE_ROW_EXPR:
      throw_unsupported("a row constructor outside a comparison");
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
      if (get_builtin_name(node.collate_clause->collname, node.collate_clause->n_collname) != "C")
        throw_unsupported("a collation other than \"C\"");
      return bind(*node.collate_clause->arg);
    default:
      throw_unsupported(
          fmt::format("an expression of the kind {}",
                      protobuf_c_message_descriptor_get_field(node.base.descriptor, node.node_case)->name));
  }
}

Operands ExpressionBinder::bind_list(NodeList nodes) {
  Operands operands;
  for (const PgQuery__Node* node : nodes) operands.push_back(bind(*node));
  return operands;
}

ExpressionPointer ExpressionBinder::bind_column_reference(const PgQuery__ColumnRef& reference) {
  std::vector<std::string_view> names;
  for (const PgQuery__Node* field : NodeList(reference.fields, reference.n_fields)) {
    if (field->node_case != PG_QUERY__NODE__NODE_STRING) throw_unsupported("* inside an expression");
    names.emplace_back(field->string->sval);
  }
  ++column_reference_count_;
  return scope_.bind_column(names);
}

ExpressionPointer ExpressionBinder::bind_logical(const PgQuery__BoolExpr& logical) {
  if (logical.boolop == PG_QUERY__BOOL_EXPR_TYPE__NOT_EXPR)
    return make_not(cast_to_boolean(bind(*logical.args[0]), "NOT"));
  const bool is_and = logical.boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR;
  Operands operands;
  for (const PgQuery__Node* argument : NodeList(logical.args, logical.n_args))
    operands.push_back(cast_to_boolean(bind(*argument), is_and ? "AND" : "OR"));
  return make_logical(is_and ? Expression::Kind::logical_and : Expression::Kind::logical_or, std::move(operands));
}

ExpressionPointer ExpressionBinder::bind_boolean_test(const PgQuery__BooleanTest& test) {
  // The kinds are IS TRUE, IS FALSE and IS UNKNOWN, each followed by its negation.
  const int kind = test.booltesttype - PG_QUERY__BOOL_TEST_TYPE__IS_TRUE;
  ExpressionPointer operand = cast_to_boolean(bind(*test.arg), "IS");
  const Value expected = kind < 4 ? Value::from_bool(kind < 2) : Value();
  return negate_if(kind % 2 == 0, make_is_distinct(std::move(operand), make_constant(expected, TypeId::boolean)));
}

ExpressionPointer ExpressionBinder::bind_case(const PgQuery__CaseExpr& node) {
  const ExpressionPointer subject = node.arg != nullptr ? bind(*node.arg) : nullptr;
  Operands operands;
  for (const PgQuery__Node* branch : NodeList(node.args, node.n_args)) {
    ExpressionPointer when = bind(*branch->case_when->expr);
    operands.push_back(subject ? std::move(when) : cast_to_boolean(std::move(when), "CASE/WHEN"));
    operands.push_back(bind(*branch->case_when->result));
  }
  operands.push_back(node.defresult != nullptr ? bind(*node.defresult) : make_constant({}, TypeId::unknown));
  return make_case(subject, std::move(operands));
}

ExpressionPointer ExpressionBinder::bind_value_function(const PgQuery__SQLValueFunction& function) {
  const auto cast_now = [&](TypeId id) {
    return make_cast(make_function_call("now", {}), {id, std::min(function.typmod, 6)}, CastContext::assignment);
  };
  switch (function.op) {
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_DATE:
      return cast_now(TypeId::date);
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP_N:
      return cast_now(TypeId::timestamptz);
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP_N:
      return cast_now(TypeId::timestamp);
    default:
      throw_unsupported(get_value_function_name(function));
  }
}

ExpressionPointer ExpressionBinder::bind_function_call(const PgQuery__FuncCall& call) {
  const std::string name = get_builtin_name(call.funcname, call.n_funcname);
  if (call.over != nullptr) throw_unsupported(fmt::format("the window function {}", name));
  if (call.n_agg_order > 0 || call.func_variadic != 0)
    throw_unsupported(fmt::format("ORDER BY or VARIADIC in a call of {}", name));
  const size_t earlier_reference_count = column_reference_count_;
  Operands arguments;
  for (const PgQuery__Node* argument : NodeList(call.args, call.n_args)) {
    // The sequence functions take a name, which pg_dump casts to regclass.
    const PgQuery__TypeCast* cast =
        argument->node_case == PG_QUERY__NODE__NODE_TYPE_CAST ? argument->type_cast : nullptr;
    const bool is_sequence = name.ends_with("val") && cast != nullptr &&
                             get_last_name(cast->type_name->names, cast->type_name->n_names) == "regclass";
    arguments.push_back(bind(is_sequence ? *cast->arg : *argument));
  }
  const ExpressionPointer filter =
      call.agg_filter != nullptr ? cast_to_boolean(bind(*call.agg_filter), "FILTER") : nullptr;
  if (ExpressionPointer aggregate = make_aggregate(name, arguments, call.agg_distinct != 0, filter)) {
    if (arguments.empty() && call.agg_star == 0)
      throw SqlError(sqlstate::wrong_object_type, "count(*) must be used to call count without arguments");
    check_aggregate(*aggregate, column_reference_count_ > earlier_reference_count);
    return aggregate;
  }
  ExpressionPointer result = name == "date" && arguments.size() == 1
                                 ? cast_checked(arguments[0], TypeId::date, CastContext::explicit_cast, {})
                                 : make_function_call(name, std::move(arguments));
  if (call.agg_star != 0 || call.agg_distinct != 0 || filter)
    throw SqlError(sqlstate::wrong_object_type, "{} is not an aggregate function", name);
  return result;
}

void ExpressionBinder::check_aggregate(const Expression& aggregate, bool names_column) const {
  // PostgreSQL computes such an aggregate in the outer query.
  if (names_column && !contains_kind(aggregate, Expression::Kind::column))
    throw_unsupported("an aggregate over only the columns of an outer query");
  if (!allows_aggregates_)
    throw SqlError(sqlstate::grouping_error, "aggregate functions are not allowed in {}", clause_);
  for (const auto& operand : aggregate.operands)
    if (contains_kind(*operand, Expression::Kind::aggregate))
      throw SqlError(sqlstate::grouping_error, "aggregate function calls cannot be nested");
}

ExpressionPointer Scope::bind_column(std::span<const std::string_view> names) {
  throw SqlError(sqlstate::undefined_column, "column \"{}\" does not exist", names.back());
}

ExpressionPointer Scope::bind_parameter(int number) {
  throw SqlError(sqlstate::undefined_parameter, "there is no parameter ${}", number);
}

std::shared_ptr<const Subquery> Scope::bind_subquery(const PgQuery__Node& /*select*/, bool /*is_existence_test*/) {
  throw_unsupported("a subquery in this context");
}

ExpressionPointer bind_expression(const PgQuery__Node& node, Scope& scope, std::string_view clause,
                                  bool allows_aggregates) {
  return fold_constants(ExpressionBinder(scope, clause, allows_aggregates).bind(node));
}

ExpressionPointer bind_condition(const PgQuery__Node& node, Scope& scope, std::string_view clause,
                                 bool allows_aggregates) {
  return fold_constants(cast_to_boolean(ExpressionBinder(scope, clause, allows_aggregates).bind(node), clause));
}

ExpressionPointer bind_operator(std::string_view name, ExpressionPointer left, ExpressionPointer right) {
  return fold_constants(make_operator(name, {std::move(left), std::move(right)}));
}

}  // namespace faultline::sql
