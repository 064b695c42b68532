#include "admit/dossier.hpp"

#include "store/database.hpp"
#include "store/encoding.hpp"

#include <fmt/format.h>

#include <sstream>

namespace halo {
namespace {

constexpr std::size_t longest_name = 1024;
constexpr std::size_t most_modules = 64;

} // namespace

Dossier Dossier::of(const Process& process, const GivenCode::Code& culprit) {
    Dossier dossier{{{.uid = process.facts.uid,
                      .exe = process.facts.exe,
                      .section = culprit.section,
                      .root = culprit.root.substr(0, longest_name),
                      .configuration = culprit.configuration.substr(0, longest_name)}}};
    for (const auto& given : process.given_code) {
        if (dossier.programs.size() == most_modules)
            break;
        dossier.programs.insert(given->program);
        if (given->newest())
            dossier.charge.digests.insert(given->digest);
    }
    return dossier;
}

// A line with the keys, and then the charge as the store would have it.

std::string Dossier::encode() const {
    return fmt::format("{}\n{}", fmt::join(programs, " "), encode_quarantine(charge));
}

std::optional<Dossier> Dossier::decode(std::string_view bytes) try {
    const std::size_t end = bytes.find('\n');
    std::istringstream keys{std::string(bytes.substr(0, end))};
    return Dossier{decode_quarantine(bytes.substr(end + 1)), {std::istream_iterator<std::string>(keys), {}}};
} catch (const Damage&) {
    return std::nullopt;
}

} // namespace halo
