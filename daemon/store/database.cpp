#include "store/database.hpp"

#include <sqlite3.h>

#include <cstdlib>

namespace halo {
namespace {

std::string frozen_uri(const std::string& path) {
    std::string uri = "file:";
    for (const unsigned char byte : path)
        uri += fmt::format("%{:02x}", byte);
    return uri + "?immutable=1";
}

} // namespace

Database::Database(const std::string& path, Access access) : connection_(nullptr, sqlite3_close) {
    sqlite3* connection = nullptr;
    const int result = access == Access::Frozen
                           ? sqlite3_open_v2(frozen_uri(path).c_str(), &connection,
                                             SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr)
                           : sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
    connection_.reset(connection);
    check_result(result);
    // Short, because the event loop waits too.
    sqlite3_busy_timeout(connection, 50);
    if (access == Access::Alone)
        execute("PRAGMA locking_mode = EXCLUSIVE");
}

void Database::define(const char* name, Measure measure) {
    const auto call = [](sqlite3_context* context, int, sqlite3_value** values) {
        const auto blob = [&](int index) {
            const auto* bytes = static_cast<const char*>(sqlite3_value_blob(values[index]));
            return std::string_view(bytes, sqlite3_value_bytes(values[index]));
        };
        sqlite3_result_int(context, reinterpret_cast<Measure>(sqlite3_user_data(context))(blob(0), blob(1)));
    };
    check_result(sqlite3_create_function(connection_.get(), name, 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                         reinterpret_cast<void*>(measure), call, nullptr, nullptr));
}

void Database::execute(const char* script) {
    check_result(sqlite3_exec(connection_.get(), script, nullptr, nullptr, nullptr));
}

std::vector<Database::Row> Database::query(const char* sql, std::initializer_list<Parameter> parameters) {
    sqlite3_stmt* statement = nullptr;
    check_result(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);

    int index = 0;
    for (const Parameter& parameter : parameters) {
        ++index;
        if (const auto* bytes = std::get_if<std::string_view>(&parameter))
            // A null pointer would bind NULL.
            check_result(sqlite3_bind_blob64(statement, index, bytes->empty() ? "" : bytes->data(),
                                             bytes->size(), SQLITE_STATIC));
        else
            check_result(sqlite3_bind_int64(statement, index, std::get<std::int64_t>(parameter)));
    }

    std::vector<Row> rows;
    while (check_result(sqlite3_step(statement)) == SQLITE_ROW) {
        Row& row = rows.emplace_back();
        for (int column = 0; column < sqlite3_column_count(statement); ++column) {
            const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
            row.emplace_back(std::string_view(bytes, sqlite3_column_bytes(statement, column)));
        }
    }
    return rows;
}

std::int64_t Database::number(const char* sql, std::initializer_list<Parameter> parameters) {
    const std::vector<Row> rows = query(sql, parameters);
    return rows.empty() ? 0 : std::strtoll(rows.front().front().c_str(), nullptr, 10);
}

void Database::leave_untouched() {
    sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

int Database::check_result(int result) {
    switch (result) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        return result;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    // The statements are constants that fit the schema, so these two mean that it is not there.
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
        throw Damage("{}", sqlite3_errmsg(connection_.get()));
    // SQLite's own words for these name no cause.
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        if (const int cause = sqlite3_system_errno(connection_.get()))
            throw Error("{}", std::strerror(cause));
        [[fallthrough]];
    default:
        throw Error("{}", sqlite3_errmsg(connection_.get()));
    }
}

/// Some errors have already ended the transaction; this then fails, harmlessly.
void Database::roll_back() {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

} // namespace halo
