#pragma once

#include "shim/abi/bus.hpp"
#include "shim/abi/runtime.hpp"

namespace halo {

/// All that the runtime ever says on the bus, laid out at compile time: authentication, Hello, and a call of
/// Attach up to its argument, the token, which the sender appends with its closing zero.
class BusRequest {
public:
    constexpr BusRequest() {
        put(0);
        text("AUTH EXTERNAL\r\nDATA\r\nNEGOTIATE_UNIX_FD\r\nBEGIN\r\n");
        call(1, abi::bus_driver_name, abi::bus_driver_path, "Hello", false);
        call(2, abi::bus_name, abi::bus_path, abi::attach_method, true);
        word(abi::token_size);
    }

    char bytes[352]{};
    unsigned size = 0;

private:
    enum Field : char { Path = 1, Interface = 2, Member = 3, Destination = 6, Signature = 8 };

    constexpr void put(char byte) { bytes[size++] = byte; }

    constexpr void text(const char* characters) {
        while (*characters)
            put(*characters++);
    }

    constexpr void word(unsigned value) {
        for (unsigned shift = 0; shift < 32; shift += 8)
            put(static_cast<char>(value >> shift));
    }

    constexpr void align() {
        while ((size - message_) % 8)
            put(0);
    }

    constexpr void field(Field code, char type, const char* value) {
        align();
        put(code);
        put(1);
        put(type);
        put(0);
        if (type == 'g')
            put(static_cast<char>(__builtin_strlen(value)));
        else
            word(__builtin_strlen(value));
        text(value);
        put(0);
    }

    constexpr void call(unsigned serial, const char* name, const char* path, const char* member, bool token) {
        message_ = size;
        text("l\1\2\1"); // little-endian, a method call, no auto-start, protocol 1
        word(token ? 4 + abi::token_size + 1 : 0);
        word(serial);
        const unsigned length_at = size;
        word(0);
        field(Path, 'o', path);
        field(Interface, 's', name);
        field(Member, 's', member);
        field(Destination, 's', name);
        if (token)
            field(Signature, 'g', "s");
        bytes[length_at] = static_cast<char>(size - length_at - 4);
        align();
    }

    unsigned message_ = 0;
};

} // namespace halo
