#include "build/commissions.hpp"

#include "base/digest.hpp"
#include "base/log.hpp"
#include "build/fetched_files.hpp"
#include "build/order.hpp"
#include "build/worker.hpp"
#include "fleet/host_id.hpp"

namespace halo {
namespace {

using fleet::Errand;
using fleet::Line;

constexpr Seconds busy_interval = 100ms;
constexpr Seconds idle_interval = 500ms;
constexpr Seconds announcing_interval = 2s;
constexpr Seconds rest = 4s;
/// A search sends its next job within this time.
constexpr Seconds demand_life = 10s;
constexpr Seconds result_life = 24h;
/// A failure may have been this host's, so it is kept only until its sender has seen it.
constexpr Seconds failure_life = 10s;
constexpr std::size_t taker_bytes = 16;
constexpr char files_folder[] = "fleet-files";

} // namespace

/// One job of another host.
class Commissions::Commission final : public JobSource {
public:
    Commission(std::string id, Job job, JobFiles files)
        : id_(std::move(id)), job_(std::move(job)), files_(std::move(files)) {}
    Commission(std::string id, const std::string& error)
        : id_(std::move(id)), is_started_(true), answer_({.result = {.error = error}}) {}

    [[nodiscard]] const std::string& id() const { return id_; }
    [[nodiscard]] const std::optional<Answer>& answer() const { return answer_; }

    [[nodiscard]] JobFiles files() const override { return files_; }
    /// Like a busy program of this host's own.
    [[nodiscard]] Claim claim(Time /*now*/) const override {
        return {.cores = 1, .expected_gain = 0.1, .cost = 1s, .age = 1h, .priority = 1};
    }
    bool may_want_job() override { return !is_started_; }
    std::optional<Job> next_job(Time /*now*/) override {
        is_started_ = true;
        return job_;
    }
    void job_finished(const Job& /*job*/, JobResult result, Seconds cost, Time /*now*/) override {
        answer_ = {std::move(result), cost};
    }
    void job_cancelled(const Job& /*job*/) override {
        answer_ = {.result = {.error = "the job was cancelled"}};
    }

private:
    std::string id_;
    Job job_;
    JobFiles files_;
    bool is_started_ = false;
    std::optional<Answer> answer_;
};

/// What the courier's tasks share.
struct Commissions::Desk {
    std::string build;
    fleet::Signer signer;
    FetchedFiles files;
    /// A new name frees the jobs that were taken under the old one.
    std::string taker = fleet::random_digits(taker_bytes);

    void announce(Line& line) const { line.run(Errand::Announce, {build, signer.key(), taker}); }

    /// Null if no job waits.
    std::shared_ptr<Commission> take(Line& line) const {
        const fleet::Words taken = line.run(Errand::Take, {build, signer.key(), taker});
        if (taken.empty())
            return nullptr;
        const std::string& id = taken.front();
        const std::vector<fleet::Parcel> shelf = line.list(id);
        // Its sender has asked again before it saw the answer.
        if (std::ranges::count(shelf, signer.key(), &fleet::Parcel::label) != 0) {
            line.run(Errand::Finish, {id, signer.key()});
            return nullptr;
        }
        const auto parcel = std::ranges::find(shelf, order_label, &fleet::Parcel::label);
        try {
            return prepare(line, id,
                           parcel == shelf.end() ? std::nullopt
                                                 : line.fetch(*parcel, Worker::max_message_size));
        } catch (const std::runtime_error& error) {
            return std::make_shared<Commission>(id, error.what());
        }
    }

    std::shared_ptr<Commission> prepare(Line& line, const std::string& id,
                                        const std::optional<std::string>& bytes) const {
        if (!bytes)
            throw Error("an order is missing or damaged");
        Order order = Order::decoded(*bytes);
        if (order.build != build || order.id() != id)
            throw Error("an order is not the one that was asked for");
        JobFiles opened;
        Time announced = Clock::now();
        const auto meanwhile = [&] {
            if (Clock::now() > announced + announcing_interval) {
                announce(line);
                announced = Clock::now();
            }
        };
        for (const std::string& digest : order.files)
            if (!opened.emplace_back(files.open(line, digest, meanwhile)))
                throw Error("a file is missing or damaged");
        return std::make_shared<Commission>(id, std::move(order.job), std::move(opened));
    }

    void deliver(Line& line, const std::string& id, const Answer& answer) const {
        const std::string bytes = answer.signed_by(signer, id);
        line.keep({id, signer.key(), digest(bytes)}, Descriptor::in_memory("halo-answer", bytes),
                  answer.result.error.empty() ? result_life : failure_life);
        line.run(Errand::Finish, {id, signer.key()});
        line.run(Errand::Drop, {id, order_label});
    }
};

Commissions::Commissions(fleet::Courier& courier, std::string build, std::filesystem::path state_directory)
    : courier_(courier), build_(std::move(build)), state_directory_(std::move(state_directory)) {
    std::error_code ignored;
    std::filesystem::remove_all(state_directory_ / files_folder, ignored);
}

bool Commissions::is_in_demand(Time now) const {
    return desk_ && last_taken_ && now < *last_taken_ + demand_life;
}

void Commissions::hand_over() {
    std::erase_if(open_, [&](const std::shared_ptr<Commission>& commission) {
        const std::optional<Answer>& answer = commission->answer();
        if (!answer)
            return false;
        served_ += answer->result.error.empty();
        log::debug("fleet: job {:.8} took {:.2f} s {}", commission->id(), answer->cost.count(),
                   answer->result.error);
        deliveries_.push_back(courier_.send([desk = desk_, id = commission->id(), answer = *answer](
                                                Line& line) { desk->deliver(line, id, answer); }));
        return true;
    });
    while (!deliveries_.empty() && fleet::is_back(deliveries_.front())) {
        std::future<void> delivery = std::move(deliveries_.front());
        deliveries_.pop_front();
        delivery.get();
    }
}

void Commissions::take_in(Time now) {
    if (fleet::is_back(taking_)) {
        if (std::shared_ptr<Commission> taken = std::exchange(taking_, {}).get()) {
            open_.push_back(std::move(taken));
            next_look_ = now;
            last_taken_ = now;
        }
        trouble_.reset();
    }
    if (taking_.valid() || now < next_look_)
        return;
    // One job waits at most, so that the others are left to other hosts.
    const bool has_room = std::ranges::none_of(open_, &Commission::may_want_job);
    next_look_ = now + (is_in_demand(now) ? busy_interval : idle_interval);
    taking_ = courier_.send([desk = desk_, has_room](Line& line) {
        desk->announce(line);
        return has_room ? desk->take(line) : nullptr;
    });
}

void Commissions::step(Time now) try {
    if (!courier_.has_fleet() || !courier_.settings().compile) {
        desk_.reset();
        open_.clear();
        trouble_.reset();
        return;
    }
    if (!desk_ && now < next_look_)
        return;
    if (!desk_)
        desk_ = std::make_shared<Desk>(build_, fleet::Signer(state_directory_ / "fleet-key"),
                                       FetchedFiles(state_directory_ / files_folder));
    hand_over();
    take_in(now);
} catch (const std::runtime_error& error) {
    const std::string trouble = fmt::format("this host takes no jobs: {}", error.what());
    if (std::exchange(trouble_, trouble) != trouble)
        log::warning("fleet: {}", trouble);
    next_look_ = now + rest;
    // The failure may have cost a job that stands in this host's name.
    if (desk_)
        desk_ = std::make_shared<Desk>(desk_->build, desk_->signer, desk_->files);
}

void Commissions::add_sources_to(std::vector<std::shared_ptr<JobSource>>& sources) const {
    sources.insert(sources.end(), open_.begin(), open_.end());
}

void Commissions::report(FleetStatus& status) const {
    if (desk_)
        status.key = desk_->signer.key();
    status.jobs_served = served_;
    if (trouble_)
        status.job_trouble = trouble_;
}

} // namespace halo
