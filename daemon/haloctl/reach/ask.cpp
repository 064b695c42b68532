#include "haloctl/reach/ask.hpp"

#include "bus/client.hpp"
#include "bus/names.hpp"
#include "bus/status_json.hpp"
#include "haloctl/reach/workspace.hpp"

namespace halo {

std::string ask(const Arguments& arguments, const std::string& method,
                const std::optional<std::string>& argument, bool may_ask_password) {
    try {
        const auto socket = arguments.state ? Workspace::find_bus(*arguments.state) : bus::system_socket();
        if (!socket)
            throw bus::NoDaemon("halod is not running");
        return bus::call(*socket, method, argument, 25s, may_ask_password);
    } catch (const bus::NoDaemon& error) {
        if (arguments.state)
            throw bus::NoDaemon("{0} in {1}; start it with `sudo haloctl run --state {1} -- CMD`",
                                error.what(), arguments.state->string());
        throw bus::NoDaemon("{}; start it with `sudo systemctl start halod`, or tune one command with "
                            "`sudo haloctl run -- CMD`",
                            error.what());
    }
}

Status ask_status(const Arguments& arguments) {
    return bus::status_from_json(ask(arguments, "Status"));
}

} // namespace halo
