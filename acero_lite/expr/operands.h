// The two arguments of a hand-written operator on flat values, evaluated for a batch.
#pragma once

#include <cstring>

#include "tandem/acero_lite/expr/bound_expr.h"

namespace tandem::acero_lite {

class Operands {
 public:
  static StatusOr<Operands> Evaluate(const BoundExpr& expr, const Rows& rows);

  // Null where either is.
  BufferPtr ResultValidity(const Rows& rows) const;

  // Calls `visit(a, b)` with two things that give a T for `[row]`.
  template <class T, class Visitor>
  auto Visit(Visitor visit) const {
    const Varying<T> a{left_->GetValues<char>(1, left_->offset * static_cast<int>(sizeof(T)))};
    const Varying<T> b{right_->GetValues<char>(1, right_->offset * static_cast<int>(sizeof(T)))};
    if (left_repeats_) return visit(Repeated<T>{a[0]}, b);
    if (right_repeats_) return visit(a, Repeated<T>{b[0]});
    return visit(a, b);
  }

 private:
  template <class T>
  struct Varying {
    T operator[](std::int64_t row) const {
      T value;
      std::memcpy(&value, bytes + row * static_cast<std::int64_t>(sizeof(T)), sizeof(T));
      return value;
    }
    const char* bytes;
  };

  template <class T>
  struct Repeated {
    T operator[](std::int64_t /*row*/) const { return value; }
    T value;
  };

  ArrayPtr left_;
  ArrayPtr right_;
  bool left_repeats_ = false;
  bool right_repeats_ = false;
};

}  // namespace tandem::acero_lite
