#pragma once

// What a kernel and the CPU's scheduler say to each other. No bundle holds such a kernel, so this
// may change freely. It includes nothing, because the CPU's harness reads it too.

namespace kjit::simt {

using Word = unsigned long;

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned most_block_threads = 1024;
/// As on an H100, which has the most.
inline constexpr unsigned most_shared_bytes = 227 * 1024;
/// The address, in shared memory, of the first shared variable.
inline constexpr unsigned shared_start = 1024;

/// `file:line`, and perhaps a line break and the text of that line.
using Site = const char*;

/// A bit for each 8 bytes of the packed arguments. The last also stands for anything else.
using Slots = Word;
inline constexpr Slots other_slots = Word{1} << 63;

/// One place in the code that reads or writes memory, under checks.
struct MemoryAccess {
  enum Flags : unsigned {
    reads = 1,
    writes = 2,
    atomic = 4,           ///< Or volatile.
    shared = 8,           ///< It is known to be in shared memory.
    global = 16,          ///< It is known to be neither there nor on a stack.
    in_library = 32,      ///< It was inlined from the toolkit's headers.
    leaves_no_trace = 64  ///< Only its place is checked, as other accesses stand for its parts.
  };

  /// A bit for each barrier that comes before this place, and never after it.
  Word earlier_barriers;
  /// The pointers that its address may come from.
  Slots slots;
  /// Into KernelFacts::sites.
  unsigned site;
  unsigned flags;
  unsigned alignment;
};

/// A variable that a kernel names.
struct Variable {
  const char* name;
  /// In shared memory, or among the module's variables.
  Word offset;
  /// 0 for dynamic shared memory.
  Word bytes;
  Word is_shared;
};

/// The array that an address was computed from. From 1, these count KernelFacts::variables, and
/// then the launch's arrays.
using Origin = unsigned;
inline constexpr Origin no_origin = 0;
inline constexpr Origin mixed_origin = ~0U;

/// Why a thread has stopped running. The remarks say what its words hold.
enum class Wait : unsigned {
  ended,
  /// It failed, so nobody waits for it.
  stopped,
  /// It lets the other lanes catch up, as they would run in step on a GPU.
  step,
  /// It may be waiting for another thread. A hash of what it read.
  poll,
  active_mask,
  /// The barrier's number, its count of threads or 0, a predicate, and its bit for MemoryAccess.
  barrier,
  // For these, all the lanes in a mask meet.
  warp_barrier,
  /// The value, the lane, the segment, and the value's taint. Afterwards the value, whether the
  /// lane was in range, 1 + the lane if it took no part or else 0, and the taint.
  shuffle,
  vote,
  match,
  reduce,
  /// Four words for each row that a lane has read.
  load_matrices,
  transpose,
  /// The registers of A, B and C.
  multiply
};

// The details of those waits.
enum Barrier : unsigned { aligned = 1, only_arrives = 2, counts = 4, of_all = 8, of_any = 16 };
enum class Shuffle : unsigned { up, down, butterfly, index };
enum class Vote : unsigned { all, any, uniform, ballot };
enum class Reduce : unsigned {
  add,
  min,
  max,
  unsigned_min,
  unsigned_max,
  bit_and,
  bit_or,
  bit_xor
};

inline constexpr unsigned request_words = 25;

struct Request {
  Wait wait;
  unsigned detail;
  unsigned mask;
  /// Grows along the kernel's code.
  unsigned position;
  Site site;
  Word words[request_words];
};

enum class Failure : unsigned {
  trap,
  stack_overflow,
  bad_function,
  /// The condition's text.
  assertion,
  /// The offset, the bytes of the access, and those of the function's local variables.
  local_bounds,
  /// The operation's name, the number of its operands, and their bits as doubles.
  nan,
  /// The lane. The site is the shuffle's.
  absent_lane
};

/// In the order of PTX's .rn, .rz, .rm and .rp, and then its .rna.
enum class Rounding : unsigned { nearest, to_zero, down, up, away };
enum class Arithmetic : unsigned { fma, multiply, divide, square_root };

/// An instruction on a texture or a surface.
struct TexelAccess {
  enum class Kind : unsigned { sample, fetch, gather, size, load, store };
  /// What a surface does outside its bounds.
  enum class Edge : unsigned { trap, clamp, zero };

  Kind kind;
  Edge edge;
  unsigned rank;
  /// The channel to gather, the dimension to measure, or the bytes to move.
  unsigned detail;
  Word handle;
  /// Floats to sample or gather, and else integers.
  unsigned coordinates[3];
  unsigned layer;
  unsigned values[4];
};

/// The base of the scheduler's own state of a block.
struct Block {};
struct Thread;
struct Watch;

/// Those that return a bool give false once they have reported a failure.
struct Services {
  void (*suspend)(Thread*);
  void (*fail)(Block*, unsigned local, Failure, Site, const Word* values);
  bool (*access)(Block*, unsigned local, const void* address, Word bytes, const MemoryAccess*,
                 Origin);
  /// After an atomic read.
  void (*acquire)(Block*, unsigned local, const void* address);
  void (*fence)(Block*, unsigned local, bool is_for_block);
  /// Orders two accesses to an mbarrier, as a fence and an atomic would.
  void (*signal)(Block*, unsigned local, const void* address);
  int (*print)(const char* format, const char* arguments);
  void* (*allocate)(Block*, Word bytes);
  bool (*release)(Block*, unsigned local, Site, void* address);
  bool (*texels)(Block*, unsigned local, Site, TexelAccess*);
  double (*round)(Arithmetic, Rounding, double, double, double);
  Word (*nanoseconds)();
};

struct Thread {
  /// Where the scheduler left off, and where this thread did. Only the switch uses them.
  void* stacks[2];
  const Services* services;
  Block* block;
  const char* arguments;
  /// For each byte of the arguments, that of the pointer which starts there.
  const Origin* origins;
  char* variables;
  char* shared;
  /// What the block's threads keep across barriers, or a dialect kernel's scratch.
  char* frames;
  /// No call may start below `stack_limit`. The thread's local variables lie between the two.
  char* stack_limit;
  char* stack_top;
  /// For a cooperative launch; else 0.
  Word grid_workspace;
  Word block_number;
  /// Under checks. Only fibers keep the other two up to date.
  Watch* watch;
  const MemoryAccess* last_access;
  Word has_nothing_to_publish;
  unsigned local;
  unsigned position[3], size[3], block_position[3], grid[3];
  unsigned dynamic_shared_bytes;
  Request request;
};

/// A shared object exports one, under its entry point's symbol and this suffix.
inline constexpr const char* kernel_suffix = "_simt";

struct KernelFacts {
  enum Mode : Word {
    blocks,  ///< A call runs a whole block.
    fibers   ///< A call runs one thread, on a stack of its own.
  };
  enum Flags : Word { checks_bounds = 1, checks_races = 2, is_dialect = 4, calls = 8 };

  void (*run)(Thread*);
  Mode mode;
  Word flags;
  /// Where static shared memory ends, and dynamic starts.
  Word shared_end;
  Word frame_bytes;
  /// From `__launch_bounds__`, and from `.reqntid` or `[[kjit::block]]`; else 0.
  Word most_threads;
  Word required_threads[3];
  /// Under checks, those of all writes but to shared memory.
  Slots written_slots;
  const Site* sites;
  const Variable* variables;
  Word variable_count;
};

}  // namespace kjit::simt
