#include "fleet/connection.hpp"

#include "base/error.hpp"
#include "fleet/defaults.hpp"

#include <libpq-fe.h>

#include <sstream>

namespace halo::fleet {
namespace {

using Options = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

Parameters parse(const std::string& url) {
    const Options options(PQconninfoParse(url.c_str(), nullptr), &PQconninfoFree);
    // libpq's own message would quote the URL.
    if (!options)
        throw Error("libpq cannot read fleet.url; check the names of its parameters, and write % as %25");
    Parameters given;
    for (const PQconninfoOption* option = options.get(); option->keyword; ++option)
        if (option->val && *option->val)
            given[option->keyword] = option->val;
    return given;
}

PGconn* connect(const std::string& url) {
    Parameters parameters = parse(url);
    parameters.merge(defaults_for(parameters));
    std::vector<const char*> keywords;
    std::vector<const char*> values;
    for (const auto& [keyword, value] : parameters) {
        keywords.push_back(keyword.c_str());
        values.push_back(value.c_str());
    }
    keywords.push_back(nullptr);
    values.push_back(nullptr);
    return PQconnectdbParams(keywords.data(), values.data(), 0);
}

bool succeeded(const Result& result) {
    const ExecStatusType status = PQresultStatus(result.get());
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
}

} // namespace

Connection::Connection(const std::string& url) : connection_(connect(url), &PQfinish) {
    if (PQstatus(connection_.get()) != CONNECTION_OK)
        fail(defaults_for(parse(url)).contains("sslmode")
                 ? "; across a network the server must prove its name by TLS, see halo-fleet(7)"
                 : "");
    PQsetErrorVerbosity(connection_.get(), PQERRORS_TERSE);
}

void Connection::fail(std::string_view remedy) const {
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
    throw Error("{}{}", causes.empty() ? "the server gave an answer that makes no sense" : causes, remedy);
}

void Connection::run(const char* statements) {
    if (!succeeded(Result(PQexec(connection_.get(), statements), &PQclear)))
        fail();
}

Connection::Rows Connection::query(const char* statement, const std::vector<std::string>& parameters,
                                   Form form) {
    std::vector<const char*> values;
    std::vector<int> lengths;
    for (const std::string& parameter : parameters) {
        values.push_back(parameter.c_str());
        lengths.push_back(static_cast<int>(parameter.size()));
    }
    const std::vector forms(values.size(), static_cast<int>(form));
    const Result result(PQexecParams(connection_.get(), statement, static_cast<int>(values.size()), nullptr,
                                     values.data(), lengths.data(), forms.data(), static_cast<int>(form)),
                        &PQclear);
    if (!succeeded(result))
        fail();
    Rows rows(PQntuples(result.get()));
    for (int row = 0; row < std::ssize(rows); ++row)
        for (int column = 0; column < PQnfields(result.get()); ++column)
            rows[row].emplace_back(PQgetvalue(result.get(), row, column),
                                   PQgetlength(result.get(), row, column));
    return rows;
}

} // namespace halo::fleet
