#pragma once

#include "processor/format.hpp"
#include "shim/abi/file.hpp"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

/// Readers of what halo-cc leaves in a file. The bytes are untrusted: damage is an Error, and every address
/// that is returned is only a claim. Addresses are the file's own.
namespace halo {

/// Limits on one program or library.
inline constexpr std::uint64_t max_records_size = std::uint64_t{64} << 20;
inline constexpr std::size_t max_records = 500'000;

struct FunctionRecord {
    std::uint64_t entry = 0;
    std::uint64_t gate = 0;   ///< 0 without one
    std::uint64_t holder = 0; ///< for a loop, the entry of its function
    std::uint64_t container = 0;
    std::uint32_t name = 0;
    std::uint32_t position = 0; ///< of the record in its section
    std::uint8_t loop_depth = 0;
    std::uint8_t check_size = 0;
    bool has_split_sums = false;

    [[nodiscard]] bool is_loop() const { return loop_depth != 0; }
    /// Whether the harness can time it, which the root of a section needs.
    [[nodiscard]] bool can_be_root() const { return gate != 0 && loop_depth != abi::dispatch_depth; }
    /// The entry of the function that samples in this code count for.
    [[nodiscard]] std::uint64_t function() const { return is_loop() ? holder : entry; }
    /// Where the function goes on past its gate.
    [[nodiscard]] std::uint64_t body() const { return entry + check_size; }

    static std::size_t telling_bytes() { return Format::native().facts.check_bytes; }
    /// Whether that many bytes from its entry are the start of a check of its gate.
    [[nodiscard]] bool has_check(std::string_view code) const;
};

struct ReferenceRecord {
    std::uint32_t name = 0;
    abi::ReferenceKind kind{};
    std::uint64_t target = 0;
};

struct RuntimeRecord {
    std::uint64_t room_start = 0;
    std::uint64_t room_end = 0;
    std::uint64_t mailbox = 0;
    std::uint64_t witness = 0;
    std::uint64_t debugger_list = 0;
    std::uint64_t debugger_hook = 0;
    std::map<std::string, std::uint64_t> helper_slots;
};

/// `section` lies at `address`. In order of entry.
std::vector<FunctionRecord> read_records(std::string_view section, std::uint64_t address);
std::vector<ReferenceRecord> read_references(std::string_view section, std::uint64_t address,
                                             const FunctionRecord& record);
RuntimeRecord read_runtime(std::string_view section, std::uint64_t address, const Format& format);

/// The record with this entry among those that read_records() returned, or null.
const FunctionRecord* find_record(const std::vector<FunctionRecord>& records, std::uint64_t entry);

} // namespace halo
