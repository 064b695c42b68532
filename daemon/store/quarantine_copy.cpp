#include "store/quarantine_copy.hpp"

#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "store/encoding.hpp"

#include <unistd.h>

#include <sstream>

namespace halo {
namespace {

/// Room for about a hundred more.
constexpr std::size_t spare_bytes = std::size_t{32} << 10;

} // namespace

// The file has a line with the checksum and the size of a record, then the record, and then spare room.

std::vector<StoredQuarantine> QuarantineCopy::read() try {
    std::istringstream file(read_file(path_));
    std::string checksum;
    std::size_t size = 0;
    if (!(file >> checksum >> size) || file.get() != '\n' ||
        digest(file.view().substr(file.tellg(), size)) != checksum)
        throw Error("{} fails its checksum", path_.string());
    return written_.emplace(decode_quarantines(file.view().substr(file.tellg(), size)));
} catch (const Error& error) {
    log::debug("no copy of the quarantines: {}", error.what());
    return {};
}

void QuarantineCopy::write(const std::vector<StoredQuarantine>& all) try {
    if (holds(all))
        return;
    const std::string record = encode_quarantines(all);
    const std::string content = fmt::format("{} {}\n{}", digest(record), record.size(), record);
    const Descriptor file = Descriptor::open(path_, O_WRONLY | O_CREAT | O_NOFOLLOW);
    file.write_all(content);
    if (written_ || !all.empty())
        check(fdatasync(file.get()), "sync it");
    written_ = all;
    posix_fallocate(file.get(), 0, static_cast<off_t>(content.size() + spare_bytes));
} catch (const Error& error) {
    log::debug("no copy of the quarantines: {}", error.what());
}

} // namespace halo
