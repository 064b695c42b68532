#pragma once

#include <sdbus-c++/Message.h>
#include <systemd/sd-bus.h>

namespace halo::bus {

/// The message of sd-bus behind one of sdbus-c++, which wraps neither the flag that allows interactive
/// authorization nor the queue of a connection.
inline sd_bus_message* raw(const sdbus::Message& message) {
    struct Opened : sdbus::Message {
        static void* of(const sdbus::Message& closed) { return closed.*&Opened::msg_; }
    };
    return static_cast<sd_bus_message*>(Opened::of(message));
}

} // namespace halo::bus
