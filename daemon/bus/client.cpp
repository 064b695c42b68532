#include "bus/client.hpp"

#include "bus/connect.hpp"
#include "bus/names.hpp"
#include "bus/raw.hpp"
#include "bus/sdbus.hpp"

#include <pwd.h>
#include <unistd.h>

namespace halo::bus {
namespace {

std::unique_ptr<sdbus::IConnection> connect(const std::filesystem::path& socket) {
    try {
        return connect_to(socket);
    } catch (const sdbus::Error& error) {
        if (error.getName().ends_with(".FileNotFound") || error.getName().ends_with(".ECONNREFUSED"))
            throw NoDaemon("halod is not running");
        if (!getpwuid(geteuid()))
            throw Error("the user ID {} has no account, so the bus turns it away; use sudo", geteuid());
        throw Error("cannot use the bus at {}: {}", socket.string(), error.getMessage());
    }
}

} // namespace

std::string call(const std::filesystem::path& socket, const std::string& method,
                 const std::optional<std::string>& argument, Seconds timeout, bool may_ask_password) {
    const auto connection = connect(socket);
    try {
        const auto proxy =
            sdbus::createProxy(*connection, ServiceName(service_name), ObjectPath(object_path));
        auto message = proxy->createMethodCall(InterfaceName(interface_name), MemberName(method));
        if (argument)
            message << *argument;
        sd_bus_message_set_allow_interactive_authorization(raw(message), may_ask_password);
        auto reply = proxy->callMethod(message, may_ask_password ? timeout + password_patience : timeout);
        std::string text;
        if (!reply.isEmpty())
            reply >> text;
        return text;
    } catch (const sdbus::Error& error) {
        const std::string& name = error.getName();
        if (name.ends_with(".ServiceUnknown") || name.ends_with(".NameHasNoOwner"))
            throw NoDaemon("halod is not running");
        if (name.ends_with(".Timeout") || name.ends_with(".NoReply"))
            throw Error("halod did not answer; see its log");
        if (name.ends_with(".InvalidArgs") && argument)
            throw Error("cannot send \"{}\": the bus carries only UTF-8", *argument);
        throw Error("{}", error.getMessage());
    }
}

} // namespace halo::bus
