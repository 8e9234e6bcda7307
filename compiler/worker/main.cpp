// kjit-worker: runs compiler jobs that arrive on a socket, until the socket closes.

#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <span>

#include "compiler/artifact/protocol/channel.hpp"
#include "compiler/worker/cpu/build.hpp"
#include "compiler/worker/cuda/build.hpp"
#include "compiler/worker/cuda/canary.hpp"
#include "compiler/worker/cuda/link.hpp"
#include "compiler/worker/cuda/nvcc.hpp"
#include "compiler/worker/cuda/nvrtc.hpp"
#include "compiler/worker/cuda/preamble.hpp"
#include "compiler/worker/deep_stack.hpp"
#include "compiler/worker/frontend/lower.hpp"
#include "compiler/worker/gpu_build.hpp"
#include "compiler/worker/ptx/build.hpp"
#include "compiler/worker/work_folder.hpp"
#include "support/build_id.hpp"
#include "support/embedded_file.hpp"
#include "support/spawn.hpp"

namespace kjit {

std::span<const EmbeddedFile> precompiled_library();

namespace {

NvrtcDescription describe_nvrtc(const ToolkitPaths& toolkit, SourceFiles& files) {
  NvrtcDescription description = Nvrtc::at(toolkit.nvrtc).describe();
  description.is_watched = reads_only_through_hooks(toolkit, description.architectures.at(0));
  // The trial may have failed for a reason that passes, such as a lack of memory.
  if (!description.is_watched) files.forbid_caching("NVRTC failed its trial");
  return description;
}

std::string run(const Request& request, SourceFiles& files, std::string& generated) {
  const auto portable = [&](auto result) {
    result.log = hide_roots(request.roots, std::move(result.log));
    return encode(result);
  };
  switch (request.job.kind) {
    case Job::Kind::lower:
      return portable(lower(request.job.source, files,
                            {precompiled_library()[0].bytes, precompiled_library()[1].bytes}));
    case Job::Kind::build_cuda:
      if (!request.job.kernels.empty()) return encode(build_for_gpu(request, generated));
      return portable(build_cuda(request, files));
    case Job::Kind::build_cpu:
      if (request.job.kernels.empty())
        return encode(ptx::build_for_cpu(request.job, files, generated));
      return encode(build_cpu(request.job, files, generated));
    case Job::Kind::emit:
      return emit_for_gpu(request.job);
    case Job::Kind::preprocess_nvcc:
      return encode(preprocess_with_nvcc(request, files));
    case Job::Kind::build_nvcc:
      return portable(build_with_nvcc(request, files));
    case Job::Kind::link:
      return encode(link_cuda(request));
    case Job::Kind::describe_nvrtc:
      return encode(describe_nvrtc(request.toolkit, files));
  }
  throw DecodeError();
}

Response answer(const std::string& message) {
  Response response;
  bool is_link = false;
  try {
    static const Digest own_id = build_id("/proc/self/exe");
    const auto request = decode<Request>(message);
    is_link = request.job.kind == Job::Kind::link;
    SourceFiles files(request);
    if (request.precompiles) return {.preamble = preamble().precompile(request, files)};
    preamble().take_offer();  // That of a job that went on to fail.
    response.payload = run(request, files, response.generated);
    response.preamble = preamble().take_offer();
    response.files = files.record();
    response.obstacle = files.obstacle();
    response.worker_id = own_id;
    if (request.job.needs_nvrtc()) response.nvrtc_id = Nvrtc::at(request.toolkit.nvrtc).id();
  } catch (const CompileFailure& error) {
    response = {.failure = error.diagnostics()};
  } catch (const CompileError& error) {
    response = {.failure = Diagnostics::verbatim(error.what())};
  } catch (const std::bad_alloc&) {
    return {.failure = Diagnostics::verbatim("kjit-worker ran out of memory"), .is_last = true};
  } catch (const std::exception& error) {
    response = {.failure = Diagnostics::verbatim(std::string("kjit-worker: ") + error.what())};
  }
  // Once it has failed, CUDA 12's nvJitLink lets undefined symbols pass.
  response.is_last = is_link && response.failure;
  return response;
}

void serve() {
  try {
    while (const auto message = receive_message(worker_socket)) {
      if (!send_message(worker_socket, encode(answer(*message)))) break;
    }
  } catch (const DecodeError&) {
    send_message(worker_socket, {});  // Tells the other side which protocol this is.
  }
  ::_exit(0);
}

/// Compilers free almost all after each job. Left to itself, the C library would hand those pages
/// back, and take them again a few at a time.
void keep_memory_between_jobs() {
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_TOP_PAD, 16 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

/// Returns when the program that we serve has closed its end or died, even in mid-compile.
/// PR_SET_PDEATHSIG would not do: it fires when the *thread* that started us ends.
void wait_for_hangup() {
  pollfd socket{.fd = worker_socket, .events = POLLRDHUP, .revents = 0};
  while (::poll(&socket, 1, -1) < 0 && errno == EINTR) {
  }
}

}  // namespace
}  // namespace kjit

int main() {
  struct stat status{};
  if (::fstat(kjit::worker_socket, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    std::fputs("kjit-worker is started by libkjit. To compile a file, use `kjit compile`.\n",
               stderr);
    return 2;
  }
  kjit::drop_early_signals();
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  if (::chdir("/") != 0) return 1;

  kjit::keep_memory_between_jobs();
  if (!kjit::start_on_deep_stack(kjit::serve)) return kjit::worker_has_no_thread;
  kjit::wait_for_hangup();
  kjit::WorkFolder::abandon_all();
  if (::getpgrp() == ::getpid())
    ::kill(0, SIGKILL);  // Our group is us, and any nvcc that we started.
  ::_exit(0);
}
