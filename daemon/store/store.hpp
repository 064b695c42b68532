#pragma once

#include "model/history.hpp"
#include "model/status.hpp"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace halo {

class Database;

struct SectionKey {
    std::string program;    ///< opaque: stands for the content, the CPU, the user and the policy
    std::uint64_t root = 0; ///< the root function's address in the file

    bool operator==(const SectionKey&) const = default;
};

struct StoredSection {
    SectionKey key;
    std::string exe;
    std::string root_name;
    History history;
    std::string profile; ///< opaque

    bool operator==(const StoredSection&) const = default;
};

struct StoredQuarantine {
    Quarantine quarantine;
    std::set<std::string> digests; ///< of the files that had new code in the process

    bool operator==(const StoredQuarantine&) const = default;
};

/// Past a limit, what was used least recently goes first, but the code of champions goes last.
struct StoreLimits {
    std::uint64_t code_bytes = std::uint64_t{256} << 20;
    unsigned sections = 4096;
    unsigned precedents = 100'000;
};

/// What Halo remembers between runs, in `store.db` under the state directory.
///
/// Tuning never depends on it, so trouble is logged once instead of thrown. A damaged file is renamed to
/// `store.db.damaged-N` and a fresh one begun. A file that cannot be opened, or is from a newer Halo, is left
/// alone, and the store lives in memory. On a full disk, writes are dropped. What is returned has passed a
/// checksum. Every string may hold any byte.
class Store {
public:
    explicit Store(const std::filesystem::path& state_directory, StoreLimits limits = {});
    ~Store();

    bool knows_path(std::string_view exe);
    std::vector<std::string> paths();
    /// In the order of their roots' addresses.
    std::vector<StoredSection> sections(std::string_view program);
    /// Adds or replaces a section, and keeps its code.
    void save(const StoredSection& section);
    /// Drops the sections last saved with this path, their code and precedents, and its quarantine.
    void forget(std::string_view exe);
    /// Drops a program's sections, with their code and precedents.
    void drop(std::string_view program);

    std::vector<StoredQuarantine> quarantines();
    /// Adds or replaces the one for its path.
    void save(const StoredQuarantine& stored);

    /// Adds or replaces a section's precedent, which outlasts the section.
    void save(const SectionKey& key, std::string_view exe, std::string_view name, const Precedent& precedent);
    /// The few dozen whose DNA is roughly nearest and the latest few with this name. The nearest come first,
    /// and the latest among equals.
    std::vector<Precedent> precedents_like(std::string_view dna, std::string_view name);

    /// Does nothing unless the section has been saved.
    void save_code(const SectionKey& key, std::string_view hash, std::string_view code);
    std::optional<std::string> code(const SectionKey& key, std::string_view hash);

private:
    void open(const std::optional<std::string>& damage);
    void open_file();
    void set_aside(std::string_view cause);
    template <typename Work>
    void guarded(const Work& work);

    std::filesystem::path path_;
    StoreLimits limits_;
    std::unique_ptr<Database> database_;
    std::int64_t uses_ = 0; ///< orders the rows by their last use
    bool warned_ = false;
};

} // namespace halo
