#pragma once

#include "store/database.hpp"

#include <filesystem>
#include <functional>
#include <list>
#include <optional>

namespace halo {

/// Keeps the store's database usable, whatever becomes of its file. Trouble is logged once instead of thrown.
///
/// A damaged file is renamed to `NAME.damaged-N` and a fresh one begun. One that cannot be opened for
/// writing, as on a full disk, is read as it stands. If it cannot even be read, or is from a newer Halo, it
/// is left alone and an empty database in memory stands in. Writes that do not reach the file wait in memory.
class StoreFile {
public:
    using Work = std::function<void(Database&)>;

    struct Write {
        /// It replaces a waiting write of the same name. One without a name deletes, so none may pass it.
        std::string name;
        Work work;
        std::size_t bulk = 0; ///< the size of what can be made again, and so need not wait
    };

    /// `opened` is called for each database that comes into use, and may write to it.
    StoreFile(std::filesystem::path path, Work opened);
    ~StoreFile();

    void read(const Work& work);
    void write(Write write);
    /// Throws, and changes nothing, if what the file holds would stay as it is.
    void write_now(const Work& work);
    /// Tries again to open the file, and to write what waits.
    void mend();

    /// Whether what the file held at the start has been within reach.
    [[nodiscard]] bool was_read() const { return was_read_; }
    /// Why nothing reaches the file at present.
    [[nodiscard]] const std::optional<std::string>& trouble() const { return trouble_; }

private:
    enum class Source : std::uint8_t { File, FileAsItStands, Memory };

    void open(const std::optional<std::string>& damage = std::nullopt);
    void open_for_writing();
    void open_as_it_stands();
    void use(std::unique_ptr<Database> database, Source source);
    void set_aside(std::string_view cause);
    bool attempt(const Work& work);
    void flush();
    void report(std::string trouble);

    std::filesystem::path path_;
    Work opened_;
    std::unique_ptr<Database> database_;
    Source source_ = Source::File;
    bool was_read_ = false;
    std::optional<std::string> trouble_;
    std::list<Write> waiting_;
};

} // namespace halo
