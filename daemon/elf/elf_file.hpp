#pragma once

#include "base/descriptor.hpp"
#include "base/mapping.hpp"
#include "elf/companion.hpp"
#include "processor/format.hpp"
#include "processor/frame_rule.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace halo {

struct ElfSection {
    std::uint64_t address = 0; ///< zero if the section is not loaded
    std::uint64_t size = 0;
    std::optional<std::uint64_t> offset; ///< in the file; nothing for a section like .bss
};

/// A program or shared library. Addresses are the file's own; add load_bias() for a process's.
///
/// The file is untrusted and may change while it is open. It is never mapped, each part is read when first
/// needed, and no size that it claims is believed beyond the limits below. Not thread-safe.
class ElfFile {
public:
    static constexpr std::uint64_t max_read_size = std::uint64_t{256} << 20;
    static constexpr std::uint64_t max_table_size = std::uint64_t{32} << 20;

    /// Throws if the file is of another kind, or its headers are damaged.
    static std::shared_ptr<ElfFile> open(Descriptor file);

    struct State;
    explicit ElfFile(std::unique_ptr<State> state);
    ~ElfFile();

    [[nodiscard]] const Descriptor& descriptor() const;
    [[nodiscard]] const Format& format() const;
    /// Whether it asks the loader for AArch64's branch target identification.
    [[nodiscard]] bool has_landing_pads() const;
    /// Null unless its IR was split off. Its sections and their bytes then seem to be this file's own.
    [[nodiscard]] Companion* companion() const;

    [[nodiscard]] std::optional<ElfSection> section(std::string_view name) const;
    /// Both throw if the bytes are not all in the file, or are more than max_read_size.
    [[nodiscard]] std::string read(const ElfSection& section) const;
    [[nodiscard]] std::string read(std::uint64_t address, std::uint64_t size) const;

    /// All that a loader maps, .bss included.
    [[nodiscard]] AddressRange span() const;
    /// What the loader added to each address, given an executable mapping of this file.
    [[nodiscard]] std::optional<std::uint64_t> load_bias(const Mapping& code) const;

    /// The address of each entry in the table of .eh_frame_hdr, in order. Empty without a table that is
    /// whole.
    [[nodiscard]] const std::vector<std::uint64_t>& frame_starts() const;
    /// The start of the function that holds `address`, from the unwind tables, which survive `strip`.
    [[nodiscard]] std::optional<std::uint64_t> function_start(std::uint64_t address) const;
    /// Nothing in an outermost frame, or where the tables are missing or need more than a FrameRule can say.
    [[nodiscard]] std::optional<FrameRule> frame_rule(std::uint64_t address) const;
    /// Whether the tables say that the code at this address has no caller.
    [[nodiscard]] bool is_outermost(std::uint64_t address) const;

    /// See FileContent.
    [[nodiscard]] const std::string& content_digest() const;
    [[nodiscard]] std::optional<unsigned> revision() const;

private:
    std::unique_ptr<State> state_;
};

} // namespace halo
