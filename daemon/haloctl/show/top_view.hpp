#pragma once

#include "haloctl/text/table.hpp"
#include "model/status.hpp"

#include <ctime>

namespace halo {

/// What `haloctl top` shows of a status, apart from any terminal.
struct TopView {
    enum class Order : std::uint8_t { Cpu, Id, Speedup, Trials, Name };

    /// Takes the keys that sort, and ignores the others.
    void press(int key);
    /// At most `height` printable lines. It keeps `scrolled` within the lists.
    std::vector<Line> lines(const Status& status, std::time_t now, std::size_t height);

    Order order = Order::Cpu;
    bool reversed = false;
    int scrolled = 0; ///< rows
};

} // namespace halo
