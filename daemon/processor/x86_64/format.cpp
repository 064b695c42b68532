#include "processor/format.hpp"

#include "base/bytes.hpp"
#include "shim/processor/x86_64/file.hpp"

#include <elf.h>

namespace halo {
namespace {

constexpr std::string_view landing = abi::x86_64::gate_landing;

/// What an instruction at `start` names, if it is `opcode` and a distance.
std::optional<std::uint64_t> named_by(std::string_view opcode, std::string_view code, std::uint64_t address,
                                      std::size_t start) {
    const std::size_t end = start + opcode.size() + sizeof(std::int32_t);
    if (code.size() < end || !code.substr(start).starts_with(opcode))
        return std::nullopt;
    return address + end + read_at<std::int32_t>(code, start + opcode.size());
}

class X86Format final : public Format {
public:
    X86Format()
        : Format({.name = "x86-64",
                  .machine = EM_X86_64,
                  .jump_slot = R_X86_64_JUMP_SLOT,
                  .data_slot = R_X86_64_GLOB_DAT,
                  .check_bytes = 11,
                  .witness_bytes = 7,
                  .plt_bytes = 16,
                  .most_code = ~std::uint64_t{0}}) {}

    [[nodiscard]] std::optional<std::uint64_t> gate_of(std::string_view code, std::uint64_t address,
                                                       unsigned check_size) const override {
        constexpr unsigned plain_size = 16;
        if (check_size != plain_size && check_size != plain_size + 2 * landing.size())
            return std::nullopt;
        return named_by(abi::x86_64::gate_load + 1, code, address, 1 + (check_size - plain_size) / 2);
    }

    [[nodiscard]] bool is_breakpoint(std::string_view code) const override {
        return code.starts_with('\xcc');
    }

    [[nodiscard]] std::optional<std::uint64_t> witnessed(std::string_view code,
                                                         std::uint64_t address) const override {
        return named_by("\x48\x8d\x05", code, address, 0); // lea
    }

    [[nodiscard]] std::optional<std::uint64_t> slot_behind(std::string_view code,
                                                           std::uint64_t address) const override {
        std::size_t start = code.starts_with(landing) ? landing.size() : 0;
        start += code.substr(start).starts_with('\xf2');   // bnd
        return named_by("\xff\x25", code, address, start); // jmp *slot(%rip)
    }

    void find_helpers(std::string_view /*code*/, std::uint64_t /*address*/,
                      std::map<std::string, std::uint64_t>& /*helpers*/) const override {}

    [[nodiscard]] std::optional<std::uint32_t> with_field(std::uint32_t /*instruction*/,
                                                          Fixup::Field /*field*/, std::uint64_t /*address*/,
                                                          std::uint64_t /*target*/) const override {
        return std::nullopt;
    }
};

} // namespace

const Format& x86_64_format() {
    static const X86Format format;
    return format;
}

} // namespace halo
