#pragma once

#include "elf/elf_file.hpp"
#include "sample/sample.hpp"
#include "target/address_space.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace halo {

/// Shares each ElfFile among the processes that map it. A file is closed when its last user lets go.
class ElfCache {
public:
    /// Throws as ElfFile::open() does.
    std::shared_ptr<const ElfFile> open(Descriptor file);

private:
    using Identity = std::pair<dev_t, ino_t>;

    std::map<Identity, std::weak_ptr<const ElfFile>> files_;
};

/// An ELF file as one process has loaded it.
struct Module {
    std::shared_ptr<const ElfFile> file;
    std::uint64_t bias = 0; ///< an address in the process less the same address in the file
    AddressRange range;     ///< in the process, .bss included
    Mapping code;           ///< its first executable mapping, with the path
};

/// The code that one process has loaded.
class ProcessImage {
public:
    /// If the stack ends in generated code that it knows, says how to find the caller. Before that address it
    /// inserts one in each original function that the code stands for, innermost first.
    using GeneratedCode = std::function<std::optional<FrameRule>(std::vector<std::uint64_t>& stack)>;

    /// Throws if the process is gone. `cache` must outlive the image.
    ProcessImage(pid_t pid, ElfCache& cache);

    /// Catches up with exec, dlopen and dlclose, and ends the life of pointers into the image. Throws if the
    /// process is gone, and then changes nothing.
    void refresh();

    [[nodiscard]] const AddressSpace& address_space() const { return space_; }
    /// In order of address. Files that cannot be opened, or are not ELF, are left out.
    [[nodiscard]] const std::vector<Module>& modules() const { return modules_; }
    [[nodiscard]] const Module* find(std::uint64_t address) const;

    /// The program counters of a sample, leaf first; those of callers are return addresses less one. The
    /// list ends where the copied stack or the unwind tables do, or with the first address in unknown code,
    /// such as a library that is newer than the last refresh(). Generated code follows its origins.
    [[nodiscard]] std::vector<std::uint64_t> unwind(const Sample& sample) const;
    /// Whether a stack that ends here is one that the kernel or the C library gave to a thread.
    [[nodiscard]] bool is_start_of_thread(std::uint64_t address, std::uint64_t program_entry) const;
    /// For as long as `code` lives.
    void explain_with(std::weak_ptr<const GeneratedCode> code);

private:
    [[nodiscard]] std::optional<Module> load(const AddressSpace& space, const MappedObject& object) const;
    [[nodiscard]] std::optional<FrameRule> frame_rule(std::uint64_t address) const;

    pid_t pid_;
    ElfCache* cache_;
    AddressSpace space_;
    std::vector<Module> modules_;
    std::vector<std::weak_ptr<const GeneratedCode>> generated_;
};

} // namespace halo
