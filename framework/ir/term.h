#pragma once

#include <string>
#include <utility>
#include <vector>

#include "framework/ir/emitter.h"

namespace weir {

// A variable in a formula. Arithmetic on terms writes ops, so that a rule reads as its formula:
// `dy * (1 - y * y)`. Numbers become scalars of the term's dtype.
class Term {
 public:
  Term(Emitter& emitter, std::string name, DType dtype)
      : emitter_(&emitter), name_(std::move(name)), dtype_(dtype) {}

  operator const std::string&() const { return name_; }  // NOLINT(google-explicit-constructor)
  const std::string& name() const { return name_; }
  DType dtype() const { return dtype_; }
  Emitter& emitter() const { return *emitter_; }

  // The op of this type on this term and then `others`.
  Term Call(std::string type, std::vector<std::string> others = {},
            Attributes attributes = {}) const {
    others.insert(others.begin(), name_);
    return Named(emitter_->Call(std::move(type), std::move(others), std::move(attributes)));
  }
  // Another variable, or a number, as a term of the same dtype.
  Term Named(std::string name) const { return {*emitter_, std::move(name), dtype_}; }
  Term Number(double value) const { return Named(emitter_->Scalar(dtype_, value)); }

  // This term where the condition holds, and 0 elsewhere.
  Term Where(const std::string& condition) const {
    return Named(emitter_->Call("where", {condition, name_, Number(0)}));
  }

 private:
  Emitter* emitter_;
  std::string name_;
  DType dtype_;
};

inline Term operator-(const Term& a) { return a.Call("neg"); }

inline Term operator+(const Term& a, const Term& b) { return a.Call("add", {b}); }
inline Term operator-(const Term& a, const Term& b) { return a.Call("sub", {b}); }
inline Term operator*(const Term& a, const Term& b) { return a.Call("mul", {b}); }
inline Term operator/(const Term& a, const Term& b) { return a.Call("div", {b}); }

inline Term operator+(const Term& a, double b) { return a + a.Number(b); }
inline Term operator-(const Term& a, double b) { return a - a.Number(b); }
inline Term operator*(const Term& a, double b) { return a * a.Number(b); }
inline Term operator/(const Term& a, double b) { return a / a.Number(b); }

inline Term operator-(double a, const Term& b) { return b.Number(a) - b; }
inline Term operator/(double a, const Term& b) { return b.Number(a) / b; }

// These give bools, for Term::Where.
inline std::string operator<(const Term& a, double b) { return a.Call("less", {a.Number(b)}); }
inline std::string operator>(const Term& a, double b) { return a.Call("greater", {a.Number(b)}); }

}  // namespace weir
