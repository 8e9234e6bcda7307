#pragma once

namespace kjit {

class AnyArray;
class Device;
class Event;
class Graph;
class Kernel;
class Module;
class Stream;

/// What the public handles point to.
namespace detail {
struct Access;
class Allocation;
struct ArrayState;
struct CudaArrayState;
class DeviceState;
struct EventState;
class GraphState;
class KernelState;
class ModuleState;
class StreamState;
}  // namespace detail

}  // namespace kjit
