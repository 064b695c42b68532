#include "fleet/client.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "fleet/host_id.hpp"

#include <algorithm>

namespace halo::fleet {
namespace {

constexpr std::size_t findings_in_request = 16;
constexpr Seconds shortest_rest = 250ms;
constexpr Seconds longest_rest = 16s;
/// A search that has to wait for the budget finds its advice still there.
constexpr Seconds memory = 1min;

} // namespace

Client::Client(Relay relay, const std::filesystem::path& state_directory)
    : relay_(std::move(relay)), state_directory_(state_directory) {}

void Client::configure(const FleetSettings& settings) {
    courier_.configure(settings);
    if (std::exchange(settings_, settings).url == settings.url)
        return;
    hang_up();
    trouble_.reset();
    housekeeping_due_ = resting_until_ = {};
    for (auto& [subject, topic] : topics_)
        topic = {.unsent = std::move(topic.unsent)};
    rulings_.reset();
    if (settings.url.empty()) {
        rulings_.emplace();
        decrees_.clear();
        topics_.clear();
        dropped_ = 0;
    }
}

std::optional<Advice> Client::consult(const std::string& subject) {
    if (settings_.url.empty())
        return std::nullopt;
    Topic& topic = topics_[subject];
    topic.consulted = true;
    return topic.advice;
}

void Client::report(const std::string& subject, const Finding& finding) {
    if (settings_.url.empty())
        return;
    if (!is_sound(finding)) {
        ++dropped_;
        return;
    }
    Topic& topic = topics_[subject];
    topic.unsent[finding.configuration] = finding.speedup;
    topic.due = std::min(topic.due, now_);
    if (queued() > queue_limit)
        drop_slowest();
}

void Client::publish(const std::string& subject, const Decree& decree) {
    decrees_.emplace_back(subject, decree);
    rulings_.reset();
}

unsigned Client::queued() const {
    unsigned count = 0;
    for (const auto& [subject, topic] : topics_)
        count += topic.unsent.size();
    return count;
}

void Client::drop_slowest() {
    Topic* owner = nullptr;
    decltype(Topic::unsent)::iterator slowest;
    for (auto& [subject, topic] : topics_)
        for (auto each = topic.unsent.begin(); each != topic.unsent.end(); ++each)
            if (!owner || each->second < slowest->second)
                std::tie(owner, slowest) = std::pair(&topic, each);
    owner->unsent.erase(slowest);
    ++dropped_;
}

std::optional<FleetStatus> Client::status() const {
    if (settings_.url.empty())
        return std::nullopt;
    FleetStatus status{.server = settings_.server,
                       .trouble = trouble_,
                       .queued = queued() + static_cast<unsigned>(decrees_.size()),
                       .dropped = dropped_};
    unsigned ignored = 0;
    for (const auto& [subject, topic] : topics_)
        ignored += topic.ignored;
    if (!trouble_ && ignored != 0)
        status.trouble = fmt::format(
            "ignoring {} finding(s) that make no sense; see who writes to halo_findings", ignored);
    return status;
}

Seconds Client::cpu_time() const {
    return past_cpu_time_ + courier_.cpu_time() + (link_ ? link_->cpu_time() : 0s);
}

void Client::withdraw() {
    for (auto& [subject, topic] : topics_) {
        if (topic.due != Time::max())
            topic.due = {};
        topic.consulted = false;
        topic.searched_until = {};
    }
}

Time Client::step(Time now) {
    if (settings_.url.empty())
        return Time::max();
    now_ = now;
    age_topics();
    try {
        if (link_)
            listen();
        if (!pending_ && now >= resting_until_)
            ask();
    } catch (const Error& error) {
        if (!pending_)
            housekeeping_due_ = {};
        hang_up();
        fail(error.what());
    }
    return pending_ ? pending_->deadline
                    : std::max(resting_until_, decrees_.empty() ? next_request().second : now);
}

void Client::age_topics() {
    for (auto& [subject, topic] : topics_)
        if (std::exchange(topic.consulted, false) &&
            std::exchange(topic.searched_until, now_ + lapse) <= now_)
            topic.due = {};
    std::erase_if(topics_, [&](const Topics::value_type& each) {
        return each.second.unsent.empty() && now_ > each.second.searched_until + memory &&
               (trouble_ || each.second.due == Time::max());
    });
}

std::pair<std::string, Time&> Client::next_request() {
    const auto first =
        std::ranges::min_element(topics_, {}, [](const Topics::value_type& each) { return each.second.due; });
    if (first == topics_.end() || housekeeping_due_ <= first->second.due)
        return {"", housekeeping_due_};
    return {first->first, first->second.due};
}

void Client::send(const std::string& subject, Request request) {
    if (host_.empty())
        host_ = host_id(state_directory_);
    if (!link_)
        link_.emplace(relay_);
    request.url = settings_.url;
    request.host = host_;
    // Whatever a caller passes, only a digest travels.
    request.subject = subject.empty() ? "" : digest(subject);
    link_->send(encode(request));
    pending_ = {subject, std::move(request), now_ + patience_for(settings_)};
}

void Client::ask() {
    if (!decrees_.empty())
        return send(decrees_.front().first, {.decree = decrees_.front().second});
    const auto [subject, due] = next_request();
    if (now_ < due)
        return;
    due = now_ + refresh;
    Request request;
    if (!subject.empty()) {
        const Topic& topic = topics_.at(subject);
        request.searching = now_ < topic.searched_until;
        for (const auto& [configuration, speedup] : topic.unsent)
            if (request.findings.size() < findings_in_request)
                request.findings.push_back({configuration, speedup});
    }
    send(subject, std::move(request));
}

void Client::listen() {
    const std::optional<std::string> packet = link_->receive();
    if (!packet) {
        if (pending_ && now_ >= pending_->deadline)
            throw Error("no answer within {:g} s; check the server and the network",
                        patience_for(settings_).count());
        return;
    }
    if (!pending_)
        throw Error("halo-fleet spoke out of turn; reinstall Halo if this lasts");
    Reply reply = decode_reply(*packet);
    const Pending asked = *std::exchange(pending_, std::nullopt);
    if (reply.trouble.empty())
        accept(asked, std::move(reply));
    else
        fail(reply.trouble);
}

void Client::accept(const Pending& asked, Reply reply) {
    if (std::exchange(trouble_, std::nullopt))
        log::info("fleet: {} works again", settings_.server);
    if (asked.request.decree)
        return decrees_.pop_front();
    if (asked.subject.empty()) {
        if (decrees_.empty())
            rulings_ = std::move(reply.rulings);
        housekeeping_due_ = now_ + housekeeping;
        // Not at each success, or a server that refuses only some requests would get no rest.
        rest_ = {};
    }
    const auto found = topics_.find(asked.subject);
    if (found == topics_.end())
        return;
    Topic& topic = found->second;
    for (const Finding& sent : asked.request.findings)
        if (const auto kept = topic.unsent.find(sent.configuration);
            kept != topic.unsent.end() && kept->second == sent.speedup)
            topic.unsent.erase(kept);
    if (asked.request.searching) {
        topic.advice = std::move(reply.advice);
        topic.ignored = reply.ignored;
    }
    if (!topic.unsent.empty())
        topic.due = now_;
    else if (!asked.request.searching && now_ >= topic.searched_until)
        topic.due = Time::max();
}

void Client::fail(const std::string& why) {
    if (std::exchange(trouble_, why) != why)
        log::warning("fleet: tuning goes on without {}: {}", settings_.server, why);
    rest_ = std::clamp(2 * rest_, shortest_rest, longest_rest);
    resting_until_ = now_ + rest_;
    // A host that is cut off must search the others' shares too.
    for (auto& [subject, topic] : topics_)
        if (topic.advice)
            topic.advice = Advice{.findings = std::move(topic.advice->findings)};
}

void Client::hang_up() {
    if (link_ && !link_->is_child())
        past_cpu_time_ += link_->cpu_time();
    link_.reset();
    pending_.reset();
}

} // namespace halo::fleet
