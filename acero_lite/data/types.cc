#include "tandem/acero_lite/data/types.h"

#include <bit>

#include "arrow/extension_type.h"
#include "arrow/type_traits.h"

namespace tandem::acero_lite {

using arrow::Type;

namespace {

// Arrow's kernels cannot copy rows of views, so they are replaced at any depth.
TypePtr WithoutViews(const TypePtr& type) {
  if (arrow::is_binary_view_like(type->id())) return WorkingType(type);
  arrow::FieldVector fields = type->fields();
  for (FieldPtr& field : fields) {
    if (TypePtr own = WithoutViews(field->type()); own != field->type())
      field = field->WithType(own);
  }
  if (fields == type->fields()) return type;
  switch (type->id()) {
    case Type::STRUCT:
      return arrow::struct_(fields);
    case Type::LIST:
      return arrow::list(fields[0]);
    case Type::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(
          fields[0], static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    case Type::MAP:
      return std::make_shared<arrow::MapType>(
          fields[0], static_cast<const arrow::MapType&>(*type).keys_sorted());
    default:
      return type;
  }
}

}  // namespace

TypePtr WorkingType(const TypePtr& type) {
  switch (type->id()) {
    case Type::DICTIONARY:
      return WorkingType(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case Type::EXTENSION:
      return WorkingType(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    case Type::RUN_END_ENCODED:
      return WorkingType(static_cast<const arrow::RunEndEncodedType&>(*type).value_type());
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return arrow::utf8();
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
      return arrow::binary();
    case Type::DECIMAL32:
    case Type::DECIMAL64:
      return arrow::decimal128(DigitsOf(*type), ScaleOf(*type));
    case Type::HALF_FLOAT:
      return arrow::float32();
    default:
      return type->num_fields() == 0 ? type : WithoutViews(type);
  }
}

SchemaPtr WorkingSchema(const arrow::Schema& schema) {
  arrow::FieldVector fields;
  for (const FieldPtr& field : schema.fields()) {
    fields.push_back(arrow::field(field->name(), WorkingType(field->type())));
  }
  return arrow::schema(std::move(fields));
}

int FlatWidth(const arrow::DataType& type) {
  if (type.id() == Type::BOOL || (!arrow::is_primitive(type.id()) && !IsDecimal(type))) return 0;
  const int width = type.byte_width();
  return std::has_single_bit(static_cast<unsigned>(width)) && width <= 16 ? width : 0;
}

int DigitsOf(const arrow::DataType& type) {
  if (arrow::is_decimal(type.id())) return static_cast<const arrow::DecimalType&>(type).precision();
  switch (type.byte_width()) {
    case 1:
      return 3;
    case 2:
      return 5;
    case 4:
      return 10;
    default:
      return type.id() == Type::UINT64 ? 20 : 19;
  }
}

int ScaleOf(const arrow::DataType& type) {
  return arrow::is_decimal(type.id()) ? static_cast<const arrow::DecimalType&>(type).scale() : 0;
}

Int128 PowerOfTen(int exponent) {
  Int128 power = 1;
  for (; exponent > 0; --exponent) power *= 10;
  return power;
}

}  // namespace tandem::acero_lite
