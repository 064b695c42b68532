#include "build/outsourcing.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "build/jobs.hpp"

#include <fmt/format.h>

namespace halo {
namespace {

using fleet::Errand;
using fleet::Line;

constexpr Seconds file_life = 24h;
constexpr Seconds order_life = 10min;
constexpr Seconds shortest_rest = 5s;
constexpr double rest_for_waiting = 10;
constexpr WorkerLimits describer_limits{10s, std::uint64_t{256} << 20};

/// A descriptor, and what keeps that open.
struct SentFile {
    std::string digest;
    std::shared_ptr<const Descriptor> content;
};

std::vector<SentFile> files_to_send(const JobFiles& files) {
    std::vector<SentFile> sent;
    for (const auto& file : files) {
        sent.push_back({file->content_digest(), {file, &file->descriptor()}});
        if (Companion* companion = file->companion())
            sent.push_back({companion->link().digest, {file, &companion->file()}});
    }
    return sent;
}

std::string keys_of(const Line& line) {
    return fmt::format("{}", fmt::join(line.settings().compilers, " "));
}

/// The answer, if it is there. Otherwise this makes sure that somebody could give it.
std::optional<Answer> look_for_answer(Line& line, const std::string& build, const std::string& id) {
    for (const fleet::Parcel& parcel : line.list(id))
        if (std::ranges::count(line.settings().compilers, parcel.label) != 0)
            return Answer::verified(line.fetch(parcel, Worker::max_message_size).value_or(""), parcel.label,
                                    id);
    if (line.run(Errand::Takers, {build, keys_of(line)}).empty())
        throw Error("no host with a key in fleet.compilers and this build of Halo takes jobs");
    return std::nullopt;
}

} // namespace

Outsourcing::State Outsourcing::state(Time now) try {
    if (!courier_.has_fleet() || courier_.settings().compilers.empty()) {
        trouble_.reset();
        return State::Closed;
    }
    if (now < closed_until_)
        return State::Closed;
    if (processor_)
        return State::Open;
    // No worker that has read a program's file is believed in this.
    if (!describer_)
        describer_.emplace(Job{.kind = JobKind::Processor}, Descriptor::open("/proc/self/exe"),
                           describer_limits);
    const std::optional<JobResult> result = describer_->result(now);
    if (!result)
        return State::Opening;
    describer_.reset();
    if (!result->error.empty())
        throw Error("{}", result->error);
    processor_ = result->processor;
    return State::Open;
} catch (const Error& error) {
    give_up(error.what(), 0s, now);
    return State::Closed;
}

std::optional<Outsourcing::Ticket> Outsourcing::send(Job job, const JobFiles& files,
                                                     const std::string& audience, Time now) try {
    std::vector<SentFile> sent = files_to_send(files);
    if (std::ranges::any_of(sent,
                            [](const SentFile& each) { return each.content->size() > largest_job_file; }))
        throw Error("a file is over the limit of {} MiB", largest_job_file >> 20);
    job.processor = processor_;
    Order order{.build = build_, .audience = audience, .job = std::move(job)};
    for (const auto& file : files)
        order.files.push_back(file->content_digest());

    Ticket ticket{order.id(), now, now + time_limit(order.job)};
    ticket.look = courier_.send([id = ticket.id, order = std::move(order),
                                 sent = std::move(sent)](Line& line) {
        std::optional<Answer> answer = look_for_answer(line, order.build, id);
        if (answer)
            return answer;
        for (const auto& [digest, content] : sent)
            line.keep(parcel_of_file(digest), *content, file_life);
        const std::string bytes = order.encoded();
        line.keep({id, order_label, digest(bytes)}, Descriptor::in_memory("halo-order", bytes), order_life);
        line.run(Errand::Want, {order.build, keys_of(line), id});
        return answer;
    });
    return ticket;
} catch (const Error& error) {
    trouble_ = fmt::format("a job stayed on this host: {}", error.what());
    return std::nullopt;
}

std::optional<Answer> Outsourcing::answer(Ticket& ticket, Time now) try {
    if (fleet::is_back(ticket.look)) {
        if (std::optional<Answer> answer = std::exchange(ticket.look, {}).get()) {
            answered_ += answer->result.error.empty();
            if (std::exchange(trouble_, std::nullopt))
                log::info("fleet: jobs are compiled elsewhere again");
            return answer;
        }
        // The longer it has taken, the less a further wait matters.
        ticket.next_look = now + std::clamp<Seconds>((now - ticket.sent) / 4, 100ms, 1s);
    }
    if (now > ticket.deadline)
        throw Error("a compile host gave no result within {:.0f} s",
                    Seconds(ticket.deadline - ticket.sent).count());
    if (!ticket.look.valid() && now >= ticket.next_look)
        ticket.look = courier_.send([build = build_, id = ticket.id](Line& line) {
            std::optional<Answer> answer = look_for_answer(line, build, id);
            if (!answer)
                line.run(Errand::Want, {build, keys_of(line), id});
            return answer;
        });
    return std::nullopt;
} catch (const Error& error) {
    return give_up(error.what(), now - ticket.sent, now);
}

Answer Outsourcing::give_up(const std::string& why, Seconds waited, Time now) {
    const std::string trouble = "this host compiles for itself: " + why;
    if (std::exchange(trouble_, trouble) != trouble)
        log::warning("fleet: {}", trouble);
    closed_until_ = std::max<Time>(closed_until_, now + std::max(shortest_rest, rest_for_waiting * waited));
    return {.result = {.error = trouble}};
}

void Outsourcing::report(FleetStatus& status) const {
    status.jobs_sent = answered_;
    status.job_trouble = trouble_;
}

} // namespace halo
