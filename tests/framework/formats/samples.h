#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <string>
#include <string_view>

#include "weir/program.h"
#include "weir/tensor.h"

namespace weir {

inline void AcceptAnyProgram(const Program& /*program*/) {}

std::string FromHex(std::string_view digits);

// Equal in dtype, shape and every bit.
::testing::AssertionResult SameTensor(const Tensor& a, const Tensor& b);

// Of any dtype, with any bits.
Tensor RandomTensor(std::mt19937_64& random);
// Any bytes, with a liking for those that mean something in the text language.
std::string RandomName(std::mt19937_64& random);
// Anything that the Program class can hold, whether or not it would pass the verifier.
Program RandomProgram(std::mt19937_64& random);

using Reader = std::function<void(std::string_view)>;

// `read` must throw an Error for each proper prefix of the bytes.
void ExpectEveryPrefixFails(std::string_view bytes, const Reader& read);
// `read` must return or throw an Error for randomly changed bytes, and must refuse some.
void ExpectMutationsAreSafe(std::string_view bytes, int count, const Reader& read);

}  // namespace weir
