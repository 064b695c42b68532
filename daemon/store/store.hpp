#pragma once

#include "model/history.hpp"
#include "store/quarantine_copy.hpp"
#include "store/store_file.hpp"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace halo {

struct SectionKey {
    std::string program;    ///< opaque: stands for the content, the CPU, the user and the policy
    std::uint64_t root = 0; ///< the root function's address in the file; 0 for the program's hot set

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

/// Past a limit, what was used least recently goes first, but the code of champions goes last.
struct StoreLimits {
    std::uint64_t code_bytes = std::uint64_t{256} << 20;
    unsigned sections = 4096;
    unsigned precedents = 100'000;
};

/// What Halo remembers between runs, in `store.db` under the state directory.
///
/// A write that the file does not take waits in memory; see StoreFile. Quarantines outlast damage too. What
/// is returned has passed a checksum. Every string may hold any byte.
class Store {
public:
    static constexpr const char* file_name = "store.db";

    explicit Store(const std::filesystem::path& state_directory, StoreLimits limits = {});
    Store(const Store&) = delete;

    /// Why nothing reaches the file at present.
    [[nodiscard]] const std::optional<std::string>& trouble() const { return file_.trouble(); }
    /// Until it has, there may be more quarantines than it knows of.
    [[nodiscard]] bool was_read() const { return file_.was_read(); }
    /// Whether a restart would find all the quarantines.
    [[nodiscard]] bool has_kept_quarantines() const { return copy_.holds(quarantines_) || !trouble(); }
    /// Tries to end the trouble, and to write all that waits. Without trouble it costs nothing.
    void mend();

    bool knows_path(std::string_view exe);
    std::vector<std::string> paths();
    /// In the order of their roots' addresses.
    std::vector<StoredSection> sections(std::string_view program);
    /// Adds or replaces a section, and keeps its code.
    void save(const StoredSection& section);
    /// Drops the sections last saved with this path, their code and precedents, and its quarantine. Throws
    /// if the file cannot be changed now.
    void forget(std::string_view exe);
    /// Drops a program's sections, with their code and precedents.
    void drop(std::string_view program);

    [[nodiscard]] const std::vector<StoredQuarantine>& quarantines() const { return quarantines_; }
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
    /// The sections of this path that have code of that name. The one that has saved it last comes first.
    std::vector<SectionKey> holders_of(std::string_view exe, std::string_view hash);

private:
    void take_up(Database& database);

    StoreLimits limits_;
    std::int64_t uses_ = 0; ///< orders the rows by their last use
    QuarantineCopy copy_;
    std::vector<StoredQuarantine> quarantines_;
    bool lacks_quarantines_ = false; ///< the database does
    StoreFile file_;                 ///< last, since opening and closing it use the rest
};

} // namespace halo
