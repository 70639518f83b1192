#include <faultline/models/sql/expression/expression_binder.hpp>

namespace faultline::sql {

ExpressionPointer cast_checked(ExpressionPointer expression, Type target, CastContext context,
                               std::string_view subject) {
  const TypeId source = expression->type.id;
  if (can_cast(source, target.id, context)) return make_cast(std::move(expression), target, context);
  if (context == CastContext::explicit_cast)
    throw SqlError(sqlstate::cannot_coerce, "cannot cast type {} to {}", format_type(source), format_type(target.id));
  throw SqlError(sqlstate::datatype_mismatch, "{} must be of type {}, but the expression is of type {}", subject,
                 format_type(target.id), format_type(source));
}

ExpressionPointer cast_to_boolean(ExpressionPointer expression, std::string_view construct) {
  if (expression->type.id == TypeId::boolean) return expression;
  return cast_checked(std::move(expression), TypeId::boolean, CastContext::assignment,
                      fmt::format("argument of {}", construct));
}

ExpressionPointer coerce_expression(ExpressionPointer expression, Type target, CastContext context,
                                    std::string_view subject) {
  return fold_constants(cast_checked(std::move(expression), target, context, subject));
}

ExpressionPointer resolve_unknown_type(ExpressionPointer expression) {
  return expression->type.id == TypeId::unknown ? make_cast(std::move(expression), TypeId::text, CastContext::implicit)
                                                : expression;
}

Type coerce_to_common_type(std::span<ExpressionPointer> expressions, std::string_view construct) {
  const Type type = cast_to_common_type(expressions, construct);
  for (auto& expression : expressions) expression = fold_constants(expression);
  return type;
}

}  // namespace faultline::sql
