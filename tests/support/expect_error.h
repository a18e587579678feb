#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <string_view>

#include "weir/error.h"

namespace weir {

// Passes if `action` throws an Error whose message holds all the phrases:
//   EXPECT_TRUE(FailsWith([&] { Load("missing.onnx"); }, {"missing.onnx", "Check the path"}));
template <typename Action>
::testing::AssertionResult FailsWith(const Action& action,
                                     std::initializer_list<std::string_view> phrases) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    for (const std::string_view phrase : phrases) {
      if (message.find(phrase) == std::string::npos) {
        return ::testing::AssertionFailure() << '"' << phrase << "\" is not in: " << message;
      }
    }
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "no Error was thrown";
}

}  // namespace weir
