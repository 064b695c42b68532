#pragma once

#include <chrono>

namespace halo {

using namespace std::chrono_literals;

/// Only the event loop reads the clock. Everything else is handed the time.
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Time = std::chrono::time_point<Clock, Seconds>;

} // namespace halo
