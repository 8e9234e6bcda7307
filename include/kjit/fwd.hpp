#pragma once

namespace kjit {

class AnyArray;
class Device;
class Event;
class Graph;
class Kernel;
class Module;
class Stream;
class Tuner;

/// What the public handles point to.
namespace detail {
struct Access;
class Allocation;
struct ArrayState;
struct CudaArrayState;
class DeviceState;
struct EventState;
class GraphState;
class LiveKernel;
class LiveModule;
class StreamState;
class TunerState;
}  // namespace detail

}  // namespace kjit
