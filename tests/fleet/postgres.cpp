#include "tests/fleet/postgres.hpp"

#include "base/clock.hpp"
#include "tests/fleet/loopback.hpp"

#include <grp.h>
#include <libpq-fe.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <memory>
#include <thread>

namespace halo {
namespace {

constexpr uid_t nobody = 65534;

constexpr const char* access_rules = "host all halo 127.0.0.1/32 scram-sha-256\n"
                                     "host all guest 127.0.0.1/32 trust\n";

} // namespace

Postgres::Postgres() : port_(Loopback().port) {
    std::string name = std::filesystem::temp_directory_path() / "halo-postgres.XXXXXX";
    check(mkdtemp(name.data()) ? 0 : -1, "make a directory for PostgreSQL");
    directory_ = name;
    if (geteuid() == 0)
        check(chown(name.c_str(), nobody, nobody), "give PostgreSQL its directory");

    int status = 0;
    waitpid(spawn("initdb --no-sync --locale=C --encoding=UTF8 --username=guest --wal-segsize=1 data"),
            &status, 0);
    if (status != 0)
        throw Error("initdb failed; is postgresql installed? {}", read_file(directory_ / "log"));
    std::ofstream(directory_ / "data/pg_hba.conf") << access_rules;
    start();
    sql(fmt::format("create user halo superuser password '{}'", password));
}

Postgres::~Postgres() {
    stop();
    std::error_code ignored;
    std::filesystem::remove_all(directory_, ignored);
}

pid_t Postgres::spawn(const std::string& command) const {
    const std::string line =
        fmt::format("exec $(ls -dv /usr/lib/postgresql/*/bin | tail -n 1)/{} >> log 2>&1", command);
    const pid_t pid = check(fork(), "start PostgreSQL");
    if (pid == 0) {
        if (chdir(directory_.c_str()) == 0 &&
            (geteuid() != 0 || (setgroups(0, nullptr) | setgid(nobody) | setuid(nobody)) == 0) &&
            prctl(PR_SET_PDEATHSIG, SIGQUIT) == 0)
            execle("/bin/sh", "sh", "-c", line.c_str(), nullptr, nullptr);
        _exit(127);
    }
    return pid;
}

void Postgres::start() {
    server_ = spawn(fmt::format("postgres -D data -h 127.0.0.1 -p {} -k '' -F -B 16MB --jit=off", port_));
    for (const Time deadline = Clock::now() + 60s; PQping(url().c_str()) != PQPING_OK;) {
        if (waitpid(server_, nullptr, WNOHANG) != 0)
            server_ = 0;
        if (server_ == 0 || Clock::now() > deadline)
            throw Error("PostgreSQL did not start: {}", read_file(directory_ / "log"));
        std::this_thread::sleep_for(10ms);
    }
}

void Postgres::stop() {
    if (server_ != 0) {
        kill(server_, SIGINT);
        waitpid(std::exchange(server_, 0), nullptr, 0);
    }
}

std::string Postgres::serve_tls(const std::string& name) {
    stop();
    const std::string command = fmt::format(
        "cd {} && chmod 755 . && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "
        "/CN={} "
        "-keyout data/server.key -out server.crt 2>> log && chmod 644 server.crt && cp server.crt data && "
        "chown --reference=data data/server.* && echo 'ssl = on' >> data/postgresql.conf",
        directory_.string(), name);
    if (std::system(command.c_str()) != 0) // NOLINT(bugprone-command-processor)
        throw Error("cannot make a certificate: {}", read_file(directory_ / "log"));
    start();
    return directory_ / "server.crt";
}

std::string Postgres::url(const std::string& user) const {
    return fmt::format("postgresql://{}@127.0.0.1:{}/postgres", user, port_);
}

std::string Postgres::sql(const std::string& statements) const {
    const std::unique_ptr<PGconn, decltype(&PQfinish)> connection(PQconnectdb(url().c_str()), &PQfinish);
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQexec(connection.get(), statements.c_str()),
                                                               &PQclear);
    if (const ExecStatusType status = PQresultStatus(result.get());
        status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK)
        throw Error("`{}` failed: {}", statements, PQerrorMessage(connection.get()));
    std::string text;
    for (int row = 0; row < PQntuples(result.get()); ++row)
        for (int column = 0; column < PQnfields(result.get()); ++column)
            text += (column != 0 ? "|"
                     : row != 0  ? "\n"
                                 : "") +
                    std::string(PQgetvalue(result.get(), row, column));
    return text;
}

} // namespace halo
