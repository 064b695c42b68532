#include "build/fetched_files.hpp"

#include "base/error.hpp"
#include "build/order.hpp"

#include <map>

namespace halo {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_bytes = std::uint64_t{2} << 30;

} // namespace

FetchedFiles::FetchedFiles(fs::path folder) : folder_(std::move(folder)) {
    fs::create_directory(folder_);
}

fs::path FetchedFiles::path_of(const std::string& digest) const {
    return folder_ / (digest + ".halo");
}

void FetchedFiles::make_room() const {
    std::multimap<fs::file_time_type, fs::directory_entry, std::greater<>> latest_first;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_))
        latest_first.emplace(entry.last_write_time(), entry);
    for (std::uint64_t total = largest_job_file; const auto& [time, entry] : latest_first)
        if (total += entry.file_size(); total > most_bytes)
            fs::remove(entry);
}

bool FetchedFiles::provide(fleet::Line& line, const std::string& digest,
                           const std::function<void()>& meanwhile) const {
    if (fs::exists(path_of(digest)))
        return true;
    make_room();
    const fleet::Parcel parcel = parcel_of_file(digest);
    const fs::path partial = folder_ / "partial";
    const Descriptor file = Descriptor::open(partial, O_RDWR | O_CREAT | O_TRUNC);
    const bool is_whole = line.read(parcel, largest_job_file, [&](std::string_view part) {
        file.write_all(part);
        meanwhile();
    });
    if (is_whole && FileContent(file).digest(file) == digest) {
        fs::rename(partial, path_of(digest));
        return true;
    }
    // Its next sender then sends it afresh.
    line.run(fleet::Errand::Drop, {parcel.shelf, parcel.label});
    return false;
}

std::shared_ptr<const ElfFile> FetchedFiles::open(fleet::Line& line, const std::string& digest,
                                                  const std::function<void()>& meanwhile) const {
    if (!provide(line, digest, meanwhile))
        return nullptr;
    const std::shared_ptr<ElfFile> file = ElfFile::open(Descriptor::open(path_of(digest)));
    if (Companion* companion = file->companion()) {
        if (!provide(line, companion->link().digest, meanwhile))
            return nullptr;
        companion->look_near(folder_, "/" + companion->link().digest);
        companion->file();
    }
    return file;
}

} // namespace halo
