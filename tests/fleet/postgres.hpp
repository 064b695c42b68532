#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

namespace halo {

/// Debian's PostgreSQL server, with a new cluster in a temporary directory, on a free port of loopback. Under
/// root it runs as nobody. Both end with this object. Failures are thrown.
class Postgres {
public:
    static constexpr const char* password = "open-sesame";

    /// Returns once it answers.
    Postgres();
    Postgres(const Postgres&) = delete;
    ~Postgres();

    /// For fleet.url. The user `halo` needs its password, and the user `guest` none; they share their tables.
    [[nodiscard]] std::string url(const std::string& user = "guest") const;
    /// The rows of the last statement, one on a line, with `|` between the columns.
    std::string sql(const std::string& statements) const;

    [[nodiscard]] int port() const { return port_; }
    /// Restarts it with a certificate that it has signed itself, and returns the path of that.
    std::string serve_tls(const std::string& name);

    void stop();
    /// On the same port.
    void start();

private:
    [[nodiscard]] pid_t spawn(const std::string& command) const;

    std::filesystem::path directory_;
    int port_;
    pid_t server_ = 0;
};

} // namespace halo
