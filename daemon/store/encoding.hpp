#pragma once

#include "model/history.hpp"
#include "store/stored_quarantine.hpp"

#include <string>
#include <string_view>

namespace halo {

/// The format is part of the store's schema: a change to History needs a new version of that.
std::string encode_history(const History& history);
History decode_history(std::string_view bytes);

std::string encode_precedent(const Precedent& precedent);
Precedent decode_precedent(std::string_view bytes);

/// The host's own, and its fleet's.
std::string encode_rulings(const std::array<RulingMap, 2>& rulings);
std::array<RulingMap, 2> decode_rulings(std::string_view bytes);

std::string encode_quarantine(const StoredQuarantine& stored);
/// Throws Damage.
StoredQuarantine decode_quarantine(std::string_view bytes);

std::string encode_quarantines(const std::vector<StoredQuarantine>& all);
std::vector<StoredQuarantine> decode_quarantines(std::string_view bytes);

} // namespace halo
