#pragma once

#include "elf/elf_file.hpp"
#include "elf/records.hpp"
#include "elf/room.hpp"

#include <array>

namespace halo {

inline constexpr std::array got_sections{".got", ".got.plt"};
inline constexpr std::uint64_t max_got_size = 1 << 20;

/// What halo-cc recorded in one file, short of the IR.
class Catalog {
public:
    static bool built_with_halo(const ElfFile& file);

    enum class Part : std::uint8_t { All, WithoutRecords };

    /// Throws, with the remedy, if the file cannot be tuned.
    explicit Catalog(std::shared_ptr<const ElfFile> file, Part part = Part::All);

    /// Goes on with another file of the same content, if its own has been overwritten.
    void offer(std::shared_ptr<const ElfFile> copy);

    [[nodiscard]] const ElfFile& file() const { return *file_; }
    [[nodiscard]] const std::shared_ptr<const ElfFile>& shared_file() const { return file_; }
    [[nodiscard]] const RuntimeRecord& runtime() const { return runtime_; }
    [[nodiscard]] const Room& room() const { return room_; }
    [[nodiscard]] AddressRange gates() const { return gates_; }
    [[nodiscard]] const std::vector<FunctionRecord>& records() const { return records_; }

    [[nodiscard]] const FunctionRecord* at(std::uint64_t entry) const { return find_record(records_, entry); }
    /// The records whose function, in the file, does check the gate that they name. In order of gate.
    [[nodiscard]] const std::vector<const FunctionRecord*>& sound_gates() const;
    /// The bytes up to the next function.
    [[nodiscard]] std::uint64_t size_of(const FunctionRecord& function) const;
    /// The recorded function whose code holds an address.
    [[nodiscard]] const FunctionRecord* containing(std::uint64_t address) const;
    /// The function's symbol. Throws if its container is damaged.
    [[nodiscard]] std::string symbol(const FunctionRecord& function) const;

private:
    std::shared_ptr<const ElfFile> file_;
    RuntimeRecord runtime_;
    Room room_;
    AddressRange gates_;
    bool has_unwind_tables_ = false;
    std::vector<FunctionRecord> records_;
    mutable std::optional<std::vector<const FunctionRecord*>> sound_gates_;
};

} // namespace halo
