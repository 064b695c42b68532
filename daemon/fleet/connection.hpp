#pragma once

#include <memory>
#include <string>
#include <vector>

struct pg_conn;

namespace halo::fleet {

/// One connection to PostgreSQL. Calls block. What they throw holds no password.
class Connection {
public:
    /// As text, with a null as the empty string.
    using Rows = std::vector<std::vector<std::string>>;

    explicit Connection(const std::string& url);

    /// Runs statements as one transaction.
    void run(const char* statements);
    /// Values reach the server only as the parameters $1, $2 and so on.
    Rows query(const char* statement, const std::vector<std::string>& parameters = {});

private:
    [[noreturn]] void fail(std::string_view remedy = "") const;

    std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

} // namespace halo::fleet
