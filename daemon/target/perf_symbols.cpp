#include "target/perf_symbols.hpp"

#include "base/deleted_mark.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "target/symbol_file.hpp"

#include <elf.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <random>

namespace halo {
namespace {

namespace fs = std::filesystem;

constexpr mode_t unlisted = 0711;

/// Nothing if it has not been set up, or is not safe.
Descriptor open_directory(const fs::path& path) {
    // The link outlasts a boot, but its target in /run does not.
    std::error_code no_link;
    if (const fs::path target = fs::read_symlink(path, no_link); !no_link)
        mkdir((path.parent_path() / target).c_str(), unlisted);
    Descriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    struct stat status{};
    if (fstat(directory.get(), &status) < 0 || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 || fchmod(directory.get(), unlisted) < 0)
        return {};
    return directory;
}

/// Unlike an owner, such a reader can neither change the file nor let it grow. Where there are no ACLs, only
/// root can read it.
void let_read(const Descriptor& file, uid_t reader) {
    constexpr auto nobody = static_cast<std::uint32_t>(ACL_UNDEFINED_ID);
    const struct {
        posix_acl_xattr_header header;
        posix_acl_xattr_entry entries[5];
    } list{{POSIX_ACL_XATTR_VERSION},
           {{ACL_USER_OBJ, ACL_READ, nobody},
            {ACL_USER, ACL_READ, reader},
            {ACL_GROUP_OBJ, 0, nobody},
            {ACL_MASK, ACL_READ, nobody},
            {ACL_OTHER, 0, nobody}}};
    fsetxattr(file.get(), "system.posix_acl_access", &list, sizeof list, 0);
}

} // namespace

PerfDirectory::PerfDirectory(std::string prefix, fs::path path)
    : prefix_(std::move(prefix)), path_(std::move(path)) {
    const std::string own = fs::path(prefix_).filename();
    std::multimap<fs::file_time_type, fs::directory_entry> by_age;
    std::error_code gone;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_, gone))
        if (entry.path().filename().native().starts_with(own))
            by_age.emplace(entry.last_write_time(gone), entry);
    for (const auto& [time, entry] : by_age)
        retire(entry.path().filename(), std::min(entry.file_size(gone), max_retired_size));
}

void PerfDirectory::write(const std::string& file, std::string_view content, uid_t reader) const {
    const Descriptor directory = open_directory(path_);
    if (!directory)
        return;
    // perf may be reading the old one.
    const std::string draft = file + ".new";
    try {
        const Descriptor out(
            check(openat(directory.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400),
                  "create a file of symbols"));
        let_read(out, reader);
        out.write_all(content);
        check(renameat(directory.get(), draft.c_str(), directory.get(), file.c_str()),
              "replace a file of symbols");
    } catch (const Error& error) {
        unlinkat(directory.get(), draft.c_str(), 0);
        log::debug("{}: {}", path_.string(), error.what());
    }
}

void PerfDirectory::retire(std::string file, std::uint64_t size) {
    retired_.emplace_back(std::move(file), size);
    retired_size_ += size;
    for (; retired_.size() > max_retired_files || retired_size_ > max_retired_size; retired_.pop_front()) {
        unlinkat(open_directory(path_).get(), retired_.front().first.c_str(), 0);
        retired_size_ -= retired_.front().second;
    }
}

PerfSymbols::PerfSymbols(PerfDirectory& directory, uid_t reader) : directory_(directory), reader_(reader) {
    std::random_device random;
    arena_name_ = fmt::format("{}{:08x}{:08x}", directory.prefix(), random(), random());
}

PerfSymbols::~PerfSymbols() {
    if (!symbols_.empty())
        directory_.retire(file(), size_);
}

// The kernel reports every memfd as deleted.
std::string PerfSymbols::file() const {
    return fs::path(arena_name_).filename().string().append(deleted_mark);
}

void PerfSymbols::add(std::uint32_t offset, const std::vector<DebugInfo::Symbol>& symbols) {
    const std::size_t known = symbols_.size();
    for (const DebugInfo::Symbol& symbol : symbols) {
        if (const std::uint64_t size = size_ + sizeof(Elf64_Sym) + symbol.name.size() + 1; size <= max_size) {
            symbols_.push_back({symbol.name, offset + symbol.start, symbol.size});
            size_ = size;
        }
    }
    if (symbols_.size() != known)
        directory_.write(file(), symbol_file(0, symbols_), reader_);
}

} // namespace halo
