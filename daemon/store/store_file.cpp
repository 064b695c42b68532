#include "store/store_file.hpp"

#include "base/log.hpp"
#include "store/sketch.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace halo {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_waiting_bulk = std::size_t{32} << 20;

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

/// Zero for a database that has no tables yet.
std::int64_t version_of(Database& database) {
    const std::int64_t version = database.number("PRAGMA user_version");
    if (version > schema_version) {
        database.leave_untouched();
        throw Error("it has format {} and this Halo knows only {}; upgrade Halo or move the file away",
                    version, schema_version);
    }
    return version;
}

void prepare(Database& database) {
    const std::int64_t version = version_of(database);
    database.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                     "PRAGMA journal_size_limit = 8388608");
    if (version < schema_version)
        database.transaction([&] {
            database.execute(schema);
            database.execute(fmt::format("PRAGMA user_version = {}", schema_version).c_str());
        });
}

bool has_content(const fs::path& file) {
    struct stat status{};
    return stat(file.c_str(), &status) == 0 ? status.st_size != 0 : errno != ENOENT && errno != ENOTDIR;
}

} // namespace

StoreFile::StoreFile(fs::path path, Work opened) : path_(std::move(path)), opened_(std::move(opened)) {
    open();
}

StoreFile::~StoreFile() {
    if (!waiting_.empty())
        mend();
}

/// Ends with a database that can be read. `damage` is what is wrong with the present file.
void StoreFile::open(const std::optional<std::string>& damage) {
    std::string cause;
    try {
        if (damage)
            set_aside(*damage);
        try {
            open_for_writing();
        } catch (const Damage& found) {
            set_aside(found.what());
            open_for_writing();
        }
        return;
    } catch (const std::exception& error) {
        cause = error.what();
    }
    try {
        open_as_it_stands();
        was_read_ = true;
    } catch (const std::exception& error) {
        log::debug("cannot read {}: {}", path_.string(), error.what());
    }
    if (!database_) {
        auto memory = std::make_unique<Database>(":memory:");
        prepare(*memory);
        use(std::move(memory), Source::Memory);
    }
    report(fmt::format("cannot open {}: {}; {} until that is fixed", path_.string(), cause,
                       was_read_ ? "tuning goes on, and what it learns waits in memory"
                                 : "it may hold quarantines, so nothing is tuned"));
}

void StoreFile::open_for_writing() {
    // This process's own lock would be in the way.
    if (source_ != Source::Memory)
        database_.reset();
    // SQLite would make the file readable by all. It gives its other files the mode of this one.
    fs::create_directories(path_.parent_path());
    // SQLite would also open a file that it cannot write, and then fail for some other cause.
    if ((mknod(path_.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0) < 0 && errno != EEXIST) ||
        access(path_.c_str(), W_OK) < 0)
        throw Error("{}", std::strerror(errno));
    auto database = std::make_unique<Database>(path_);
    try {
        prepare(*database);
        check(chmod(path_.c_str(), S_IRUSR | S_IWUSR), "make it private");
        use(std::move(database), Source::File);
    } catch (const Damage&) {
        if (database)
            database->leave_untouched();
        throw;
    }
}

/// A usual connection needs room for an index of the log, even to read.
void StoreFile::open_as_it_stands() {
    if (!has_content(path_))
        return;
    const bool has_log = has_content(path_.string() + "-wal");
    auto database =
        std::make_unique<Database>(path_, has_log ? Database::Access::Alone : Database::Access::Frozen);
    database->leave_untouched();
    if (version_of(*database) != 0)
        use(std::move(database), Source::FileAsItStands);
}

void StoreFile::use(std::unique_ptr<Database> database, Source source) {
    database->define("distance", sketch_distance);
    database->execute("PRAGMA temp_store = MEMORY");
    try {
        opened_(*database);
    } catch (const Damage&) {
        database->leave_untouched();
        throw;
    }
    database_ = std::move(database);
    source_ = source;
    was_read_ |= source != Source::Memory;
}

void StoreFile::set_aside(std::string_view cause) {
    if (database_ && source_ != Source::Memory) {
        database_->leave_untouched();
        database_.reset();
    }
    std::string aside;
    for (unsigned number = 1; aside.empty() || fs::exists(aside); ++number)
        aside = fmt::format("{}.damaged-{}", path_.string(), number);
    // The log goes first: left behind, it could be replayed into the fresh file.
    for (const char* suffix : {"-wal", "-shm", ""})
        if (const std::string part = path_.string() + suffix; fs::exists(part))
            fs::rename(part, aside + suffix);
    log::warning("the store is damaged ({}); it is now {}, and tuning goes on with a fresh one", cause,
                 aside);
}

/// Returns whether the work was done.
bool StoreFile::attempt(const Work& work) {
    // The second pass lets a write that met damage reach the fresh store.
    for (int pass = 0; pass < 2; ++pass) {
        try {
            work(*database_);
            return true;
        } catch (const Damage& damage) {
            if (source_ != Source::File)
                break;
            open(damage.what());
        } catch (const std::exception& error) {
            if (source_ == Source::File)
                report(fmt::format("cannot update {}: {}; tuning goes on, and what it learns waits in memory "
                                   "until that is fixed",
                                   path_.string(), error.what()));
            break;
        }
    }
    return false;
}

void StoreFile::read(const Work& work) {
    attempt(work);
}

void StoreFile::write(Write write) {
    if (source_ == Source::Memory)
        attempt(write.work);
    const auto same = std::find_if(waiting_.rbegin(), waiting_.rend(), [&](const Write& each) {
        return each.name.empty() || each.name == write.name;
    });
    const std::size_t bulk = std::transform_reduce(waiting_.begin(), waiting_.end(), std::size_t{0},
                                                   std::plus(), std::mem_fn(&Write::bulk));
    if (same != waiting_.rend() && !same->name.empty())
        *same = std::move(write);
    else if (write.bulk == 0 || bulk < most_waiting_bulk)
        waiting_.push_back(std::move(write));
    flush();
}

void StoreFile::write_now(const Work& work) {
    mend();
    if (source_ == Source::Memory && was_read_)
        return write({.work = work});
    if (source_ != Source::File || !waiting_.empty() || !attempt(work))
        throw Error("nothing was changed: {}", trouble_.value_or("the store is damaged"));
}

void StoreFile::flush() {
    while (source_ == Source::File && !waiting_.empty() && attempt(waiting_.front().work) &&
           source_ == Source::File)
        waiting_.pop_front();
}

void StoreFile::mend() {
    if (source_ != Source::File)
        open();
    flush();
    if (source_ == Source::File && waiting_.empty() && std::exchange(trouble_, std::nullopt))
        log::info("{} is up to date again", path_.string());
}

void StoreFile::report(std::string trouble) {
    if (!trouble_)
        log::warning("{}", trouble);
    trouble_ = std::move(trouble);
}

} // namespace halo
