#include "store/store.hpp"

#include "base/digest.hpp"
#include "store/encoding.hpp"
#include "store/sketch.hpp"

#include <algorithm>
#include <utility>

namespace halo {
namespace {

/// Covers the key too, so that a damaged index cannot pass off one section's content as another's.
std::string checksum(const SectionKey& key, std::initializer_list<std::string_view> fields) {
    std::string digests = digest(key.program) + std::to_string(key.root);
    for (const std::string_view field : fields)
        digests += digest(field);
    return digest(digests);
}

/// SQLite's integers are signed.
std::int64_t root_of(const SectionKey& key) {
    return static_cast<std::int64_t>(key.root);
}

void trim_code(Database& database, std::uint64_t limit) {
    const auto room = static_cast<std::int64_t>(limit);
    if (database.number("SELECT sum(size) FROM code") <= room)
        return;
    database.query(R"(
        DELETE FROM code WHERE id IN (
            SELECT id FROM (
                SELECT code.id, sum(size) OVER (
                    ORDER BY instr(' ' || champion || ' ', ' ' || hash || ' ') > 0 DESC, code.used DESC) AS total
                FROM code JOIN sections ON sections.id = section)
            WHERE total > ?))",
                   {room});
}

void insert(Database& database, const StoredQuarantine& stored) {
    database.query("REPLACE INTO quarantines VALUES (?, ?)",
                   {stored.quarantine.exe, encode_quarantine(stored)});
    // Other commits may be lost with the power. This syncs the log.
    database.query("PRAGMA wal_checkpoint");
}

std::string name_of(std::string_view kind, const SectionKey& key, std::string_view hash = "") {
    return fmt::format("{} {} {} {}", kind, key.root, digest(key.program), hash);
}

std::string_view exe_of(const StoredQuarantine& stored) {
    return stored.quarantine.exe;
}

} // namespace

Store::Store(const std::filesystem::path& state_directory, StoreLimits limits)
    : limits_(limits), copy_(state_directory / "quarantines"), quarantines_(copy_.read()),
      file_(state_directory / file_name, [this](Database& database) { take_up(database); }) {
    mend();
}

/// Learns what a database holds, and notes the quarantines that it lacks.
void Store::take_up(Database& database) {
    std::vector<StoredQuarantine> found;
    for (const Database::Row& row : database.query("SELECT record FROM quarantines"))
        found.push_back(decode_quarantine(row[0]));
    for (StoredQuarantine& each : found)
        if (std::ranges::find(quarantines_, exe_of(each), exe_of) == quarantines_.end())
            quarantines_.push_back(std::move(each));
    lacks_quarantines_ = quarantines_.size() != found.size();
    uses_ = std::max({uses_, database.number("SELECT max(used) FROM sections"),
                      database.number("SELECT max(used) FROM code")});
}

void Store::mend() {
    if (file_.trouble())
        file_.mend();
    if (std::exchange(lacks_quarantines_, false))
        for (const StoredQuarantine& each : std::vector(quarantines_))
            save(each);
    copy_.write(quarantines_);
}

bool Store::knows_path(std::string_view exe) {
    bool known = false;
    file_.read([&](Database& database) {
        known = database.number("SELECT 1 FROM sections WHERE exe = ? LIMIT 1", {exe}) != 0;
    });
    return known;
}

std::vector<std::string> Store::paths() {
    std::vector<std::string> paths;
    file_.read([&](Database& database) {
        for (Database::Row& row : database.query("SELECT DISTINCT exe FROM sections"))
            paths.push_back(std::move(row[0]));
    });
    return paths;
}

std::vector<StoredSection> Store::sections(std::string_view program) {
    std::vector<StoredSection> sections;
    file_.read([&](Database& database) {
        sections.clear();
        for (Database::Row& row : database.query("SELECT root, exe, root_name, history, profile, checksum "
                                                 "FROM sections WHERE program = ? ORDER BY root",
                                                 {program})) {
            const SectionKey key{std::string(program), std::strtoull(row[0].c_str(), nullptr, 10)};
            if (row[5] != checksum(key, {row[1], row[2], row[3], row[4]}))
                throw Damage("a section fails its checksum");
            sections.push_back({key, row[1], row[2], decode_history(row[3]), std::move(row[4])});
        }
    });
    if (!sections.empty())
        file_.write({name_of("use", sections.front().key),
                     [program = std::string(program), use = ++uses_](Database& database) {
                         database.query("UPDATE sections SET used = ? WHERE program = ?", {use, program});
                     }});
    return sections;
}

void Store::save(const StoredSection& section) {
    const auto work = [this, section, history = encode_history(section.history)](Database& database) {
        const std::string sum =
            checksum(section.key, {section.exe, section.root_name, history, section.profile});
        database.transaction([&] {
            database.query(R"(
                INSERT INTO sections VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
                ON CONFLICT (program, root) DO UPDATE SET
                    (used, exe, root_name, champion, checksum, history, profile) = (?3, ?4, ?5, ?6, ?7, ?8, ?9))",
                           {section.key.program, root_of(section.key), ++uses_, section.exe,
                            section.root_name, section.history.champion, sum, history, section.profile});
            database.query("DELETE FROM sections WHERE id IN "
                           "(SELECT id FROM sections ORDER BY used DESC LIMIT -1 OFFSET ?)",
                           {std::int64_t{limits_.sections}});
        });
    };
    file_.write({name_of("section", section.key), work});
}

void Store::forget(std::string_view exe) {
    mend();
    file_.write_now([exe = std::string(exe)](Database& database) {
        database.transaction([&] {
            database.query("DELETE FROM sections WHERE exe = ?", {exe});
            database.query("DELETE FROM precedents WHERE exe = ?", {exe});
            database.query("DELETE FROM quarantines WHERE exe = ?", {exe});
        });
    });
    std::erase_if(quarantines_, [&](const StoredQuarantine& each) { return exe_of(each) == exe; });
    copy_.write(quarantines_);
}

void Store::drop(std::string_view program) {
    file_.write({.work = [program = std::string(program)](Database& database) {
        database.query("DELETE FROM sections WHERE program = ?", {program});
        database.query("DELETE FROM precedents WHERE program = ?", {program});
    }});
}

void Store::save(const StoredQuarantine& stored) {
    if (const auto old = std::ranges::find(quarantines_, exe_of(stored), exe_of); old != quarantines_.end())
        *old = stored;
    else
        quarantines_.push_back(stored);
    copy_.write(quarantines_);
    file_.write(
        {"quarantine " + stored.quarantine.exe, [stored](Database& database) { insert(database, stored); }});
}

void Store::save(const SectionKey& key, std::string_view exe, std::string_view name,
                 const Precedent& precedent) {
    const auto work = [key, exe = std::string(exe), name = std::string(name),
                       sketch = sketch_of(precedent.traits.dna), record = encode_precedent(precedent),
                       limit = std::int64_t{limits_.precedents}](Database& database) {
        database.transaction([&] {
            database.query("DELETE FROM precedents WHERE program = ? AND root = ?",
                           {key.program, root_of(key)});
            database.query("INSERT INTO precedents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                           {key.program, root_of(key), exe, name, sketch, digest(record), record});
            // IDs only grow, so their span bounds the number of rows and spares a count.
            if (database.number(
                    "SELECT (SELECT max(id) FROM precedents) - (SELECT min(id) FROM precedents)") >= limit &&
                database.number("SELECT count(*) FROM precedents") > limit)
                database.query("DELETE FROM precedents WHERE id = (SELECT min(id) FROM precedents)");
        });
    };
    file_.write({name_of("precedent", key), work});
}

std::vector<Precedent> Store::precedents_like(std::string_view dna, std::string_view name) {
    std::vector<Precedent> precedents;
    file_.read([&](Database& database) {
        precedents.clear();
        // The inner queries read only indexes.
        for (const Database::Row& row : database.query(R"(
                 SELECT record, checksum, name FROM precedents
                 WHERE id IN (SELECT id FROM precedents ORDER BY distance(sketch, ?1), id DESC LIMIT 32)
                     OR id IN (SELECT id FROM precedents WHERE name = ?2 ORDER BY id DESC LIMIT 8)
                 ORDER BY distance(sketch, ?1), id DESC)",
                                                       {sketch_of(dna), name})) {
            if (row[1] != digest(row[0]))
                throw Damage("a precedent fails its checksum");
            precedents.push_back(decode_precedent(row[0]));
            precedents.back().namesake = row[2] == name;
        }
    });
    return precedents;
}

void Store::save_code(const SectionKey& key, std::string_view hash, std::string_view code) {
    if (code.size() > limits_.code_bytes)
        return;
    const auto work = [this, key, hash = std::string(hash), code = std::string(code)](Database& database) {
        database.transaction([&] {
            database.query("REPLACE INTO code SELECT NULL, id, ?, ?, ?, ?, ? FROM sections "
                           "WHERE program = ? AND root = ?",
                           {hash, ++uses_, std::ssize(code), checksum(key, {hash, code}), code, key.program,
                            root_of(key)});
            trim_code(database, limits_.code_bytes);
        });
    };
    file_.write({name_of("code", key, hash), work, code.size()});
}

std::optional<std::string> Store::code(const SectionKey& key, std::string_view hash) {
    std::optional<std::string> code;
    std::int64_t id = 0;
    file_.read([&](Database& database) {
        id = database.number("SELECT code.id FROM code JOIN sections ON sections.id = section "
                             "WHERE program = ? AND root = ? AND hash = ?",
                             {key.program, root_of(key), hash});
        for (Database::Row& row : database.query("SELECT bytes, checksum FROM code WHERE id = ?", {id})) {
            if (row[1] != checksum(key, {hash, row[0]}))
                throw Damage("compiled code fails its checksum");
            code = std::move(row[0]);
        }
    });
    if (code)
        file_.write({name_of("use of code", key, hash), [id, use = ++uses_](Database& database) {
                         database.query("UPDATE code SET used = ? WHERE id = ?", {use, id});
                     }});
    return code;
}

std::vector<SectionKey> Store::holders_of(std::string_view exe, std::string_view hash) {
    std::vector<SectionKey> keys;
    file_.read([&](Database& database) {
        keys.clear();
        for (const Database::Row& row :
             database.query("SELECT program, root FROM code JOIN sections ON sections.id = section "
                            "WHERE exe = ? AND hash = ? ORDER BY code.id DESC",
                            {exe, hash}))
            keys.push_back({row[0], std::strtoull(row[1].c_str(), nullptr, 10)});
    });
    return keys;
}

} // namespace halo
