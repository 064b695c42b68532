#pragma once

#include "model/status.hpp"

#include <ctime>
#include <optional>
#include <string>

/// The words that all views share. Names in them are yet to be made printable.
namespace halo {

const std::string& user_name(uid_t uid);
/// A program's path, with the image that it lies in.
std::string placed(const std::string& exe, const std::optional<std::string>& container_image);
std::string file_name(const std::string& path);
/// `format` is that of strftime().
std::string local_time(double since_epoch, std::string_view format);
std::string date(std::time_t time);
/// "1h 2min"
std::string span(std::int64_t seconds);
/// "30.0M"
std::string byte_size(std::uint64_t bytes);
/// "1 trial", "2 trials"
std::string counted(std::size_t count, std::string_view noun);
/// At most `most` bytes of a name, and an ellipsis for the rest.
std::string shortened(const std::string& name, std::size_t most);

/// "1.24x (1.21 to 1.27)"
std::string gain_text(const ProgramGain& gain);
/// What Halo is doing for a program, and how its account stands.
std::string outlook_text(const ProgramGain& gain);
std::string ledger(const Status& status);
std::string fleet_text(const FleetStatus& fleet);
std::string trial_text(const TrialStatus& trial);

} // namespace halo
