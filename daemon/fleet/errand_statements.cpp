#include "fleet/errand_statements.hpp"

#include "base/error.hpp"

namespace halo::fleet {
namespace {

/// Hosts say every second or so that they are still there. Rows from the future are void.
constexpr const char* lately = "between now() - interval '10 s' and now() + interval '10 s'";

} // namespace

std::string statement_for(Errand errand) {
    switch (errand) {
    case Errand::PutPart:
        return R"(
            insert into halo_parcels (shelf, label, digest, expires, part, parts, content)
            values ($1, $2, $3, now() + $4::text::interval, $5::text::int, $6::text::int, $7)
            on conflict (shelf, label, digest, part) do update
            set expires = excluded.expires, parts = excluded.parts, content = excluded.content)";
    case Errand::GetPart:
        return fmt::format(R"(
            select parts::text, substring(content for {}) from halo_parcels
            where shelf = $1 and label = $2 and digest = $3 and part = $4::text::int)",
                           part_size);
    case Errand::Renew:
        return R"(
            with renewed as (
                update halo_parcels set expires = now() + $4::text::interval
                where shelf = $1 and label = $2 and digest = $3 returning parts)
            select 'whole'::text from renewed having count(*) = max(parts))";
    case Errand::List:
        return fmt::format(R"(
            select left(label, 64), left(digest, 64) from halo_parcels where shelf = $1 and expires > now()
            group by label, digest having count(*) = max(parts) order by max(expires) desc limit {})",
                           most_listed);
    case Errand::Drop:
        return "delete from halo_parcels where shelf = $1 and label = $2";
    case Errand::Takers:
        return fmt::format(R"(
            select 'some'::text from halo_compilers
            where build = $1 and key = any (string_to_array($2, ' ')) and seen {} limit 1)",
                           lately);
    case Errand::Want:
        return R"(
            insert into halo_jobs (build, keys, job) values ($1, $2, $3)
            on conflict (job, keys) do update set seen = now())";
    case Errand::Announce:
        return R"(
            insert into halo_compilers (build, key, taker) values ($1, $2, $3)
            on conflict (taker) do update set seen = now())";
    case Errand::Take:
        // A job whose taker has vanished is free again.
        return fmt::format(R"(
            update halo_jobs set taker = $3 where $2 = any (string_to_array(keys, ' ')) and job = (
                select job from halo_jobs as each
                where build = $1 and $2 = any (string_to_array(keys, ' ')) and seen {0}
                    and not exists (select from halo_compilers where taker = each.taker and seen {0})
                order by queued limit 1 for update skip locked)
            returning left(job, 64))",
                           lately);
    case Errand::Finish:
        return "delete from halo_jobs where job = $1 and $2 = any (string_to_array(keys, ' '))";
    }
    throw Error("halod and halo-fleet are of different releases; restart halod");
}

} // namespace halo::fleet
