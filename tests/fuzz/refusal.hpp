#pragma once

#include <cstdlib>

#include <faultline/base/error.hpp>

namespace faultline::fuzz {

inline void require(bool holds) {
  if (!holds) std::abort();
}

template <class Action>
void allowing_refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    require(error.what()[0] != 0);
  }
}

}  // namespace faultline::fuzz
