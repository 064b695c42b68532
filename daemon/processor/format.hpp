#pragma once

#include "model/image.hpp"

#include <optional>
#include <string_view>

namespace halo {

/// How to read and patch one processor's machine code. `code` is untrusted, and lies at `address`.
class Format {
public:
    /// By ELF's number. Null for a processor that Halo does not support.
    static const Format* of(unsigned machine);
    static const Format& native();

    struct Facts {
        const char* name;
        unsigned machine;
        unsigned jump_slot; ///< the relocation of a slot that may be bound lazily
        unsigned data_slot;
        /// The most bytes that the functions below look at.
        unsigned check_bytes;
        unsigned witness_bytes;
        unsigned plt_bytes;
        /// Files with more code than this have their calls led through the linker's own stubs.
        std::uint64_t most_code;
        /// These are empty or 0 if the processor's file.hpp has none.
        std::string_view witness_section;
        std::string_view page_section;
        /// The property in .note.gnu.property, and its bit, that has the loader guard a file's code.
        std::uint32_t guard_property = 0;
        std::uint32_t guard_bit = 0;
    };

    explicit Format(Facts facts) : facts(facts) {}
    virtual ~Format() = default;

    /// The gate that the check at a function's entry reads. Its first instruction may be a breakpoint.
    [[nodiscard]] virtual std::optional<std::uint64_t> gate_of(std::string_view code, std::uint64_t address,
                                                               unsigned check_size) const = 0;
    [[nodiscard]] virtual bool is_breakpoint(std::string_view code) const = 0;
    /// What a witness of the runtime or of a record names.
    [[nodiscard]] virtual std::optional<std::uint64_t> witnessed(std::string_view code,
                                                                 std::uint64_t address) const = 0;
    /// The slot through which an entry of the PLT jumps.
    [[nodiscard]] virtual std::optional<std::uint64_t> slot_behind(std::string_view code,
                                                                   std::uint64_t address) const = 0;
    /// Turns the links of an abi::Runtime, whose section `code` is, into the helpers' slots.
    virtual void find_helpers(std::string_view code, std::uint64_t address,
                              std::map<std::string, std::uint64_t>& helpers) const = 0;
    /// The instruction with this field set. Nothing if it cannot hold the target.
    [[nodiscard]] virtual std::optional<std::uint32_t> with_field(std::uint32_t instruction,
                                                                  Fixup::Field field, std::uint64_t address,
                                                                  std::uint64_t target) const = 0;

    const Facts facts;
};

const Format& x86_64_format();
const Format& aarch64_format();

} // namespace halo
