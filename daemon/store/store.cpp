#include "store/store.hpp"

#include "base/digest.hpp"
#include "base/log.hpp"
#include "store/database.hpp"
#include "store/encoding.hpp"
#include "store/sketch.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace halo {
namespace {

/// Also covers what the blobs mean. A change to SectionFacts, History, Image or the layout of a profile's
/// counters needs a new one, and a migration.
constexpr std::int64_t schema_version = 1;

// The large blobs come last in their rows, so that reading the other columns skips them.
constexpr const char* schema = R"(
    CREATE TABLE sections (
        id INTEGER PRIMARY KEY, program BLOB NOT NULL, root INTEGER NOT NULL, used INTEGER NOT NULL,
        exe BLOB NOT NULL, root_name BLOB NOT NULL, champion BLOB NOT NULL, checksum BLOB NOT NULL,
        history BLOB NOT NULL, profile BLOB NOT NULL,
        UNIQUE (program, root));
    CREATE INDEX sections_by_exe ON sections (exe);
    CREATE INDEX sections_by_use ON sections (used);
    CREATE TABLE code (
        id INTEGER PRIMARY KEY, section INTEGER NOT NULL REFERENCES sections ON DELETE CASCADE,
        hash BLOB NOT NULL, used INTEGER NOT NULL, size INTEGER NOT NULL, checksum BLOB NOT NULL,
        bytes BLOB NOT NULL,
        UNIQUE (section, hash));
    CREATE INDEX code_by_use ON code (used, size);
    CREATE TABLE quarantines (exe BLOB PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE precedents (
        id INTEGER PRIMARY KEY, program BLOB NOT NULL, root INTEGER NOT NULL, exe BLOB NOT NULL,
        name BLOB NOT NULL, sketch BLOB NOT NULL, checksum BLOB NOT NULL, record BLOB NOT NULL,
        UNIQUE (program, root));
    CREATE INDEX precedents_by_exe ON precedents (exe);
    CREATE INDEX precedents_by_name ON precedents (name);
    CREATE INDEX precedents_by_sketch ON precedents (sketch);
)";

/// Readies a database, and returns the number of its latest use.
std::int64_t prepare(Database& database) {
    const std::int64_t version = database.number("PRAGMA user_version");
    if (version > schema_version) {
        database.leave_untouched();
        throw Error("it has format {} and this Halo knows only {}; upgrade Halo or move the file away",
                    version, schema_version);
    }
    database.define("distance", sketch_distance);
    database.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                     "PRAGMA journal_size_limit = 8388608; PRAGMA temp_store = MEMORY");
    if (version < schema_version)
        database.transaction([&] {
            database.execute(schema);
            database.execute(fmt::format("PRAGMA user_version = {}", schema_version).c_str());
        });
    return std::max(database.number("SELECT max(used) FROM sections"),
                    database.number("SELECT max(used) FROM code"));
}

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
                SELECT code.id, sum(size) OVER (ORDER BY hash = champion DESC, code.used DESC) AS total
                FROM code JOIN sections ON sections.id = section)
            WHERE total > ?))",
                   {room});
}

} // namespace

Store::Store(const std::filesystem::path& state_directory, StoreLimits limits)
    : path_(state_directory / "store.db"), limits_(limits) {
    open(std::nullopt);
}

Store::~Store() = default;

/// Ends with a database that works, in memory if need be. `damage` is what is wrong with the present file.
void Store::open(const std::optional<std::string>& damage) {
    try {
        if (damage)
            set_aside(*damage);
        try {
            open_file();
        } catch (const Damage& found) {
            set_aside(found.what());
            open_file();
        }
    } catch (const std::exception& error) {
        log::warning("what is learned now will not be kept: cannot use {}: {}", path_.string(), error.what());
        database_ = std::make_unique<Database>(":memory:");
        uses_ = prepare(*database_);
    }
}

void Store::open_file() {
    // SQLite would make the file readable by all. It gives its other files the mode of this one.
    std::filesystem::create_directories(path_.parent_path());
    if (mknod(path_.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0) < 0 && errno != EEXIST)
        throw Error("{}", std::strerror(errno));
    database_ = std::make_unique<Database>(path_);
    uses_ = prepare(*database_);
    check(chmod(path_.c_str(), S_IRUSR | S_IWUSR), "make it private");
}

void Store::set_aside(std::string_view cause) {
    if (database_)
        database_->leave_untouched();
    database_.reset();
    std::string aside;
    for (unsigned number = 1; aside.empty() || std::filesystem::exists(aside); ++number)
        aside = fmt::format("{}.damaged-{}", path_.string(), number);
    // The log goes first: left behind, it could be replayed into the fresh file.
    for (const char* suffix : {"-wal", "-shm", ""})
        if (const std::string part = path_.string() + suffix; std::filesystem::exists(part))
            std::filesystem::rename(part, aside + suffix);
    log::warning("the store is damaged ({}); it is now {}, and tuning goes on with a fresh one", cause,
                 aside);
}

template <typename Work>
void Store::guarded(const Work& work) {
    // The second pass lets a write that met damage reach the fresh store.
    for (int pass = 0; pass < 2; ++pass) {
        try {
            work(*database_);
            return;
        } catch (const Damage& damage) {
            open(damage.what());
        } catch (const std::exception& error) {
            if (!std::exchange(warned_, true))
                log::warning(
                    "cannot update {}: {}; tuning goes on, but is not remembered until that is fixed",
                    path_.string(), error.what());
            return;
        }
    }
}

bool Store::knows_path(std::string_view exe) {
    bool known = false;
    guarded([&](Database& database) {
        known = database.number("SELECT 1 FROM sections WHERE exe = ? LIMIT 1", {exe}) != 0;
    });
    return known;
}

std::vector<std::string> Store::paths() {
    std::vector<std::string> paths;
    guarded([&](Database& database) {
        for (Database::Row& row : database.query("SELECT DISTINCT exe FROM sections"))
            paths.push_back(std::move(row[0]));
    });
    return paths;
}

std::vector<StoredSection> Store::sections(std::string_view program) {
    std::vector<StoredSection> sections;
    guarded([&](Database& database) {
        sections.clear();
        for (Database::Row& row : database.query("SELECT root, exe, root_name, history, profile, checksum "
                                                 "FROM sections WHERE program = ? ORDER BY root",
                                                 {program})) {
            const SectionKey key{std::string(program), std::strtoull(row[0].c_str(), nullptr, 10)};
            if (row[5] != checksum(key, {row[1], row[2], row[3], row[4]}))
                throw Damage("a section fails its checksum");
            sections.push_back({key, row[1], row[2], decode_history(row[3]), std::move(row[4])});
        }
        if (!sections.empty())
            database.query("UPDATE sections SET used = ? WHERE program = ?", {++uses_, program});
    });
    return sections;
}

void Store::save(const StoredSection& section) {
    guarded([&](Database& database) {
        const std::string history = encode_history(section.history);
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
    });
}

void Store::forget(std::string_view exe) {
    guarded([&](Database& database) {
        database.query("DELETE FROM sections WHERE exe = ?", {exe});
        database.query("DELETE FROM precedents WHERE exe = ?", {exe});
        database.query("DELETE FROM quarantines WHERE exe = ?", {exe});
    });
}

void Store::drop(std::string_view program) {
    guarded([&](Database& database) {
        database.query("DELETE FROM sections WHERE program = ?", {program});
        database.query("DELETE FROM precedents WHERE program = ?", {program});
    });
}

std::vector<StoredQuarantine> Store::quarantines() {
    std::vector<StoredQuarantine> all;
    guarded([&](Database& database) {
        for (const Database::Row& row : database.query("SELECT record FROM quarantines"))
            all.push_back(decode_quarantine(row[0]));
    });
    return all;
}

void Store::save(const StoredQuarantine& stored) {
    guarded([&](Database& database) {
        database.query("REPLACE INTO quarantines VALUES (?, ?)",
                       {stored.quarantine.exe, encode_quarantine(stored)});
        // Other commits may be lost with the power. This syncs the log.
        database.query("PRAGMA wal_checkpoint");
    });
}

void Store::save(const SectionKey& key, std::string_view exe, std::string_view name,
                 const Precedent& precedent) {
    guarded([&](Database& database) {
        const std::string record = encode_precedent(precedent);
        database.transaction([&] {
            database.query("DELETE FROM precedents WHERE program = ? AND root = ?",
                           {key.program, root_of(key)});
            database.query("INSERT INTO precedents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                           {key.program, root_of(key), exe, name, sketch_of(precedent.traits.dna),
                            digest(record), record});
            // IDs only grow, so their span bounds the number of rows and spares a count.
            const std::int64_t limit = limits_.precedents;
            if (database.number(
                    "SELECT (SELECT max(id) FROM precedents) - (SELECT min(id) FROM precedents)") >= limit &&
                database.number("SELECT count(*) FROM precedents") > limit)
                database.query("DELETE FROM precedents WHERE id = (SELECT min(id) FROM precedents)");
        });
    });
}

std::vector<Precedent> Store::precedents_like(std::string_view dna, std::string_view name) {
    std::vector<Precedent> precedents;
    guarded([&](Database& database) {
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
    guarded([&](Database& database) {
        database.transaction([&] {
            database.query("REPLACE INTO code SELECT NULL, id, ?, ?, ?, ?, ? FROM sections "
                           "WHERE program = ? AND root = ?",
                           {hash, ++uses_, std::ssize(code), checksum(key, {hash, code}), code, key.program,
                            root_of(key)});
            trim_code(database, limits_.code_bytes);
        });
    });
}

std::optional<std::string> Store::code(const SectionKey& key, std::string_view hash) {
    std::optional<std::string> code;
    guarded([&](Database& database) {
        const std::int64_t id =
            database.number("SELECT code.id FROM code JOIN sections ON sections.id = section "
                            "WHERE program = ? AND root = ? AND hash = ?",
                            {key.program, root_of(key), hash});
        for (Database::Row& row : database.query("SELECT bytes, checksum FROM code WHERE id = ?", {id})) {
            if (row[1] != checksum(key, {hash, row[0]}))
                throw Damage("compiled code fails its checksum");
            code = std::move(row[0]);
            database.query("UPDATE code SET used = ? WHERE id = ?", {++uses_, id});
        }
    });
    return code;
}

} // namespace halo
