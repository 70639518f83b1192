#pragma once

// Everything that a protocol and its scenario need.

#include <set>

#include <faultline/cli/main.hpp>
#include <faultline/world/scenario.hpp>
#include <faultline/world/tcp/tcp.hpp>

// Only the standard library may define these suffixes, so they cannot clash with anything.
using namespace std::chrono_literals;
