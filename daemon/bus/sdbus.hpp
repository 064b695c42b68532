#pragma once

// All that differs between sdbus-c++ 1 and 2.

#include "base/clock.hpp"

#include <sdbus-c++/sdbus-c++.h>

namespace halo::bus {

using Names = std::vector<std::string>;

/// What one object offers on the bus.
struct Interface {
    struct Method {
        std::string name;
        std::string input_signature;
        Names inputs;
        std::string output_signature;
        Names outputs;
        sdbus::method_callback answer;
    };
    struct Signal {
        std::string name;
        std::string signature;
        Names arguments;
    };

    std::string name;
    std::vector<Method> methods;
    std::vector<Signal> signals;
};

/// The reply is null if the call has failed.
using Answered = std::function<void(sdbus::MethodReply* reply)>;

#if __has_include(<sdbus-c++/VTableItems.h>)

using sdbus::InterfaceName;
using sdbus::MemberName;
using sdbus::ObjectPath;
using sdbus::ServiceName;

inline void offer(sdbus::IObject& object, const Interface& interface) {
    std::vector<sdbus::VTableItem> items;
    items.reserve(interface.methods.size() + interface.signals.size());
    for (const auto& each : interface.methods)
        items.emplace_back(sdbus::MethodVTableItem{
            MemberName(each.name), sdbus::Signature(each.input_signature), each.inputs,
            sdbus::Signature(each.output_signature), each.outputs, each.answer});
    for (const auto& each : interface.signals)
        items.emplace_back(
            sdbus::SignalVTableItem{MemberName(each.name), sdbus::Signature(each.signature), each.arguments});
    object.addVTable(InterfaceName(interface.name), std::move(items));
}

inline void call_later(sdbus::IProxy& proxy, const sdbus::MethodCall& call, const Answered& answered,
                       Seconds patience) {
    proxy.callMethodAsync(
        call,
        [answered](sdbus::MethodReply reply, const std::optional<sdbus::Error>& error) {
            answered(error ? nullptr : &reply);
        },
        patience);
}

/// Returns whether there was anything to process.
inline bool process_one(sdbus::IConnection& bus) {
    return bus.processPendingEvent();
}

inline Time deadline_of(const sdbus::IConnection::PollData& wait) {
    return Time(wait.timeout);
}

#else

using InterfaceName = std::string;
using MemberName = std::string;
using ObjectPath = std::string;
using ServiceName = std::string;

inline void offer(sdbus::IObject& object, const Interface& interface) {
    for (const auto& each : interface.methods)
        object.registerMethod(interface.name, each.name, each.input_signature, each.inputs,
                              each.output_signature, each.outputs, each.answer);
    for (const auto& each : interface.signals)
        object.registerSignal(interface.name, each.name, each.signature, each.arguments);
    object.finishRegistration();
}

inline void call_later(sdbus::IProxy& proxy, const sdbus::MethodCall& call, const Answered& answered,
                       Seconds patience) {
    proxy.callMethod(
        call,
        [answered](sdbus::MethodReply& reply, const sdbus::Error* error) {
            answered(error ? nullptr : &reply);
        },
        patience);
}

inline bool process_one(sdbus::IConnection& bus) {
    return bus.processPendingRequest();
}

inline Time deadline_of(const sdbus::IConnection::PollData& wait) {
    return Time(Seconds(static_cast<double>(wait.timeout_usec) / 1e6));
}

#endif

} // namespace halo::bus
