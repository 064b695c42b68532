#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

struct pg_conn;

namespace halo::fleet {

/// One connection to PostgreSQL. Calls block. What they throw holds no password.
class Connection {
public:
    /// A null is the empty string.
    using Rows = std::vector<std::vector<std::string>>;
    /// Of parameters and columns, with libpq's numbers.
    enum class Form : std::uint8_t { Text, Binary };

    explicit Connection(const std::string& url);

    /// Runs statements as one transaction.
    void run(const char* statements);
    /// Values reach the server only as the parameters $1, $2 and so on.
    Rows query(const char* statement, const std::vector<std::string>& parameters = {},
               Form form = Form::Text);

private:
    [[noreturn]] void fail(std::string_view remedy = "") const;

    std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

} // namespace halo::fleet
