#pragma once

#include "base/clock.hpp"
#include "model/report.hpp"

namespace halo {

/// The ledger's course over the daemon's whole life, in a bounded number of entries.
class Ledger {
public:
    static constexpr std::size_t most_entries = 256;

    [[nodiscard]] bool is_due(Time now) const { return now >= next_; }
    [[nodiscard]] const std::vector<LedgerEntry>& entries() const { return entries_; }

    void add(const LedgerEntry& entry, Time now) {
        if (entries_.size() == most_entries) {
            for (std::size_t index = 0; index < most_entries / 2; ++index)
                entries_[index] = entries_[2 * index];
            entries_.resize(most_entries / 2);
            interval_ *= 2;
        }
        entries_.push_back(entry);
        next_ = now + interval_;
    }

private:
    std::vector<LedgerEntry> entries_;
    Seconds interval_ = 500ms;
    Time next_{};
};

} // namespace halo
