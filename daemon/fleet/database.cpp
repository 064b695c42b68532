#include "fleet/database.hpp"

#include "base/error.hpp"
#include "fleet/errand_statements.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace halo::fleet {
namespace {

constexpr int schema_version = 1;

// Without the lock, hosts that start together collide in the server's catalog. Its number spells "halo".
constexpr const char* create_tables = R"(
    select pg_advisory_xact_lock(1751215215);
    create table if not exists halo_version as select 1 as version;
    create table if not exists halo_findings (
        subject text, host text, configuration text,
        speedup float8 not null,
        reported timestamptz not null default now(),
        primary key (subject, host, configuration));
    create index if not exists halo_findings_reported on halo_findings (reported);
    create unlogged table if not exists halo_searchers (
        subject text, host text,
        seen timestamptz not null default now(),
        primary key (subject, host));
    create table if not exists halo_rulings (
        subject text, configuration text,
        pinned boolean not null,
        reported timestamptz not null default now(),
        primary key (subject, configuration));
    create table if not exists halo_parcels (
        shelf text, label text, digest text, part int,
        parts int not null,
        content bytea not null,
        expires timestamptz not null,
        primary key (shelf, label, digest, part));
    create index if not exists halo_parcels_expires on halo_parcels (expires);
    create unlogged table if not exists halo_jobs (
        job text, keys text,
        build text not null,
        taker text,
        queued timestamptz not null default now(),
        seen timestamptz not null default now(),
        primary key (job, keys));
    create unlogged table if not exists halo_compilers (
        taker text primary key,
        key text not null,
        build text not null,
        seen timestamptz not null default now()))";

// A bounded piece at a time, and no host waits for another's.
constexpr const char* expire = R"(
    delete from halo_findings where ctid = any (array (
        select ctid from halo_findings where reported < now() - interval '90 days'
        limit 10000 for update skip locked));
    delete from halo_searchers where ctid = any (array (
        select ctid from halo_searchers where seen < now() - interval '1 minute'
        limit 10000 for update skip locked));
    delete from halo_parcels where ctid = any (array (
        select ctid from halo_parcels where expires < now() limit 1000 for update skip locked));
    delete from halo_jobs where ctid = any (array (
        select ctid from halo_jobs where seen < now() - interval '1 minute' limit 10000 for update skip locked));
    delete from halo_compilers where seen < now() - interval '1 minute')";

constexpr const char* insert_finding = R"(
    insert into halo_findings (subject, host, configuration, speedup) values ($1, $2, $3, $4)
    on conflict (subject, host, configuration) do update set speedup = excluded.speedup, reported = now())";

// Every host's best comes before any host's second best, so that one host cannot crowd out the others.
constexpr const char* trim_subject = R"(
    delete from halo_findings where ctid = any (array (
        select ctid from halo_findings where subject = $1
        order by row_number() over (partition by host order by speedup desc), reported desc offset 1024)))";

constexpr const char* join_search = R"(
    with joined as (
        insert into halo_searchers (subject, host) values ($1, $2)
        on conflict (subject, host) do update set seen = now())
    select count(*), count(*) filter (where host < $2) from halo_searchers
    where subject = $1 and host <> $2 and seen between now() - interval '5 s' and now() + interval '5 s')";

constexpr const char* leave_search = "delete from halo_searchers where subject = $1 and host = $2";

// Of two middle values this median takes the lower, so one host of two cannot inflate it. NaN is above any
// bound.
constexpr const char* pool_findings = R"(
    select left(configuration, $3::int + 1),
           percentile_disc(0.5) within group (order by speedup) filter (where speedup between 0 and $4) as pooled
    from halo_findings where subject = $1 and host <> $2
    group by configuration order by pooled desc nulls last, configuration limit $5)";

constexpr const char* insert_ruling = R"(
    with unpinned as (delete from halo_rulings where subject = $1 and configuration <> $2 and pinned and $3)
    insert into halo_rulings (subject, configuration, pinned) values ($1, $2, $3)
    on conflict (subject, configuration) do update set pinned = excluded.pinned, reported = now())";

constexpr const char* lift_rulings = "delete from halo_rulings where subject = $1";

constexpr const char* list_rulings = R"(
    select subject, left(configuration, $1::int + 1), pinned from halo_rulings
    where subject ~ '^[0-9a-f]{64}$' order by reported desc limit $2)";

template <typename Number>
Number number(std::string_view text, Number otherwise) {
    std::from_chars(text.begin(), text.end(), otherwise);
    return otherwise;
}

} // namespace

Database::Database(const std::string& url) : connection_(url) {
    // The server would go on with a statement, and keep its connection, long after halod has given up.
    connection_.run("set statement_timeout = '3s'");
    if (!has_table("halo_version"))
        connection_.run(create_tables);
    check_version();
    // Earlier releases of this schema lack the later tables, and ignore them.
    if (!has_table("halo_rulings") || !has_table("halo_parcels") || !has_table("halo_jobs") ||
        !has_table("halo_compilers"))
        connection_.run(create_tables);
}

bool Database::has_table(const std::string& name) {
    return !connection_.query("select to_regclass($1)", {name}).at(0).at(0).empty();
}

void Database::check_version() {
    const int version = number(connection_.query("select max(version) from halo_version").at(0).at(0), 0);
    if (version > schema_version)
        throw Error("the database has schema {}, and this Halo knows only {}; upgrade Halo on this host",
                    version, schema_version);
    if (version != schema_version)
        throw Error("halo_version holds no version; drop the tables halo_*, and they are made anew");
}

Reply Database::serve(const Request& request) {
    if (request.subject.empty()) {
        check_version();
        connection_.run(expire);
        return {.rulings = rulings()};
    }
    if (request.decree) {
        decree(request.subject, *request.decree);
        return {};
    }
    store(request);
    if (request.searching)
        return advise(request);
    connection_.query(leave_search, {request.subject, request.host});
    return {};
}

Words Database::run(Errand errand, const Words& words) {
    Words cells;
    for (auto& row : connection_.query(statement_for(errand).c_str(), words, Connection::Form::Binary))
        std::ranges::move(row, std::back_inserter(cells));
    return cells;
}

void Database::store(const Request& request) {
    for (const auto& [configuration, speedup] : request.findings)
        connection_.query(insert_finding, {request.subject, request.host, text_of(configuration),
                                           fmt::format("{}", speedup)});
    if (!request.findings.empty())
        connection_.query(trim_subject, {request.subject});
}

void Database::decree(const std::string& subject, const Decree& decree) {
    if (decree.kind == Decree::Kind::Lift)
        connection_.query(lift_rulings, {subject});
    else
        connection_.query(insert_ruling, {subject, text_of(decree.configuration),
                                          decree.kind == Decree::Kind::Pin ? "t" : "f"});
}

RulingMap Database::rulings() {
    RulingMap rulings;
    std::size_t size = 0;
    for (const auto& row : connection_.query(
             list_rulings, {std::to_string(configuration_limit), std::to_string(most_rulings)})) {
        const std::optional<Configuration> configuration = configuration_from(row.at(1));
        if (!configuration || !is_sound({*configuration, 1}))
            continue;
        size += row.at(1).size();
        if (size <= packet_limit / 2)
            rulings[row.at(0)].apply(
                {row.at(2) == "t" ? Decree::Kind::Pin : Decree::Kind::Ban, *configuration});
    }
    return rulings;
}

Reply Database::advise(const Request& request) {
    Reply reply;
    const std::vector<std::string> others =
        connection_.query(join_search, {request.subject, request.host}).at(0);
    reply.advice.hosts = std::min(number(others.at(0), 0U), Advice::most_hosts - 1) + 1;
    reply.advice.place = number(others.at(1), 0U) % reply.advice.hosts;

    std::size_t size = 0;
    for (const auto& row : connection_.query(
             pool_findings, {request.subject, request.host, std::to_string(configuration_limit),
                             std::to_string(greatest_speedup), std::to_string(Advice::most_findings)})) {
        const std::optional<Configuration> configuration = configuration_from(row.at(0));
        Finding finding{configuration.value_or(Configuration()), number<double>(row.at(1), NAN)};
        if (!configuration || !is_sound(finding))
            ++reply.ignored;
        // The other half of the packet is ample for the numbers.
        else if (size += row.at(0).size(); size <= packet_limit / 2)
            reply.advice.findings.push_back(std::move(finding));
    }
    return reply;
}

} // namespace halo::fleet
