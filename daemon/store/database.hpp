#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

struct sqlite3;

namespace halo {

/// The file's content is not what Halo wrote.
class Damage : public Error {
public:
    using Error::Error;
};

/// A connection to SQLite. Strings are bound as blobs, so they may hold any byte. Throws Damage or Error.
class Database {
public:
    using Parameter = std::variant<std::int64_t, std::string_view>;
    using Row = std::vector<std::string>;

    enum class Access : std::uint8_t {
        Shared,
        Alone,  ///< keeps other processes out, and so needs no file for the index of the log
        Frozen, ///< only reads, with no lock, and ignores the log
    };

    explicit Database(const std::string& path, Access access = Access::Shared);

    /// Makes a function of two blobs available to statements.
    using Measure = int (*)(std::string_view, std::string_view);
    void define(const char* name, Measure measure);

    /// Runs statements that have no parameters.
    void execute(const char* script);
    /// Runs one statement to its end. Numbers come back in decimal.
    std::vector<Row> query(const char* sql, std::initializer_list<Parameter> parameters = {});
    /// The first column of the first row, or 0 without one.
    std::int64_t number(const char* sql, std::initializer_list<Parameter> parameters = {});

    template <typename Work>
    void transaction(const Work& work) {
        execute("BEGIN IMMEDIATE");
        try {
            work();
            execute("COMMIT");
        } catch (...) {
            roll_back();
            throw;
        }
    }

    /// Closing would otherwise write the log back into the file.
    void leave_untouched();

private:
    int check_result(int result);
    void roll_back();

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

} // namespace halo
