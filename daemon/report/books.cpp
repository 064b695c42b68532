#include "report/books.hpp"

#include <nlohmann/json.hpp>

namespace halo {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Account, used, spent, saved)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PairSums, pairs, first, second, first_squares, second_squares, products)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StandingCheck::Record, usual, cause, fresh, in_doubt)

namespace {

/// A change to what is stored needs a new one.
constexpr std::string_view stored_name = "books.1";
constexpr Seconds save_interval = 1min;

} // namespace

Books::Books(Store& store, SectionKey key, Events& events)
    : store_(store), key_(std::move(key)), events_(events),
      stored_(store_.code(key_, stored_name).value_or("")) {
    if (stored_.empty())
        return;
    const auto json = nlohmann::json::from_cbor(stored_);
    json.at("account").get_to(account_);
    json.at("winner").get_to(winner_);
    check_ = StandingCheck(json.at("check").get<StandingCheck::Record>());
}

void Books::save() {
    std::string bytes;
    nlohmann::json::to_cbor({{"account", account_}, {"winner", winner_}, {"check", check_.record()}}, bytes);
    if (std::exchange(stored_, bytes) != bytes)
        store_.save_code(key_, stored_name, bytes);
}

void Books::save_now_and_then(Time now) {
    if (next_save_ && now < *next_save_)
        return;
    if (std::exchange(next_save_, now + save_interval))
        save();
}

void Books::follow(const std::string& winner, unsigned threads) {
    if (std::exchange(winner_, winner) != winner) {
        book();
        check_ = {};
        if (winner.empty())
            drop_unbooked();
    }
    threads_ = threads;
}

void Books::checked(double original_seconds, double winner_seconds) {
    check_.add(original_seconds, winner_seconds);
    book();
}

void Books::audited(double original_seconds, double winner_seconds) {
    check_.learn(original_seconds, winner_seconds);
    book();
}

void Books::book() {
    const std::optional<Verdict> gain = check_.gain();
    if (!gain || check_.in_doubt())
        return;
    // With threads the gain is in elapsed time, and only what they cannot explain is sure to save CPU time.
    const double ratio = threads_ == 1 ? gain->ratio : std::max(gain->ratio / threads_, 1.0);
    const Seconds saved = std::exchange(unbooked_, {}) * (ratio - 1);
    account_.saved += saved.count();
    events_.note_saving(saved);
}

void Books::lost(Seconds time) {
    spent(time);
    events_.note_loss(time);
}

} // namespace halo
