#include "fleet/connection.hpp"

#include "base/error.hpp"

#include <libpq-fe.h>

#include <sstream>

namespace halo::fleet {
namespace {

using Options = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

PGconn* connect(const std::string& url) {
    // libpq's own message would quote the URL.
    if (!Options(PQconninfoParse(url.c_str(), nullptr), &PQconninfoFree))
        throw Error("libpq cannot read fleet.url; check the names of its parameters, and write % as %25");
    // What the URL says overrides what comes before it. libpq's default user is ours, who has no name.
    const char* const keywords[] = {"connect_timeout", "fallback_application_name", "user", "dbname",
                                    nullptr};
    const char* const values[] = {"2", "halo-fleet", "halo", url.c_str(), nullptr};
    return PQconnectdbParams(keywords, values, 1);
}

bool succeeded(const Result& result) {
    const ExecStatusType status = PQresultStatus(result.get());
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
}

} // namespace

Connection::Connection(const std::string& url) : connection_(connect(url), &PQfinish) {
    if (PQstatus(connection_.get()) != CONNECTION_OK)
        fail();
    PQsetErrorVerbosity(connection_.get(), PQERRORS_TERSE);
}

void Connection::fail() const {
    std::string message = PQerrorMessage(connection_.get());
    // A server can repeat what it was sent.
    const Options options(PQconninfo(connection_.get()), &PQconninfoFree);
    for (const PQconninfoOption* option = options.get(); option && option->keyword; ++option) {
        const std::string_view secret = option->val && *option->dispchar == '*' ? option->val : "";
        for (std::size_t at = 0; !secret.empty() && (at = message.find(secret, at)) != message.npos; at += 3)
            message.replace(at, secret.size(), "***");
    }
    // There is a line for each address that was tried, and indented ones that guess at causes.
    std::string causes;
    std::istringstream lines(message);
    for (std::string line; std::getline(lines, line);)
        if (!line.starts_with('\t'))
            causes += (causes.empty() ? "" : "; ") + line;
    throw Error("{}", causes.empty() ? "the server gave an answer that makes no sense" : causes);
}

void Connection::run(const char* statements) {
    if (!succeeded(Result(PQexec(connection_.get(), statements), &PQclear)))
        fail();
}

Connection::Rows Connection::query(const char* statement, const std::vector<std::string>& parameters) {
    std::vector<const char*> values;
    values.reserve(parameters.size());
    for (const std::string& parameter : parameters)
        values.push_back(parameter.c_str());
    const Result result(PQexecParams(connection_.get(), statement, static_cast<int>(values.size()), nullptr,
                                     values.data(), nullptr, nullptr, 0),
                        &PQclear);
    if (!succeeded(result))
        fail();
    Rows rows(PQntuples(result.get()));
    for (int row = 0; row < std::ssize(rows); ++row)
        for (int column = 0; column < PQnfields(result.get()); ++column)
            rows[row].emplace_back(PQgetvalue(result.get(), row, column));
    return rows;
}

} // namespace halo::fleet
