#pragma once

#include "fleet/connection.hpp"
#include "fleet/errand.hpp"
#include "fleet/messages.hpp"

namespace halo::fleet {

/// The tables that a fleet shares. Any host can write anything into them.
class Database {
public:
    /// Creates them if they are missing. Throws if they are of another version.
    explicit Database(const std::string& url);

    /// The reply is within the limits of messages.hpp.
    Reply serve(const Request& request);
    Words run(Errand errand, const Words& words);

private:
    bool has_table(const std::string& name);
    void check_version();
    void store(const Request& request);
    void decree(const std::string& subject, const Decree& decree);
    RulingMap rulings();
    Reply advise(const Request& request);

    Connection connection_;
};

} // namespace halo::fleet
