#include "kjit/info.hpp"

#include "cache/remote_settings.hpp"
#include "compiler/client/jobs/supported_targets.hpp"
#include "compiler/client/toolkit/compilers.hpp"
#include "runtime/backend/cuda/driver.hpp"
#include "runtime/stream/registry.hpp"

namespace kjit {
namespace {

template <class Find>
Component look_for(Find find) {
  Component component;
  try {
    find(component);
    component.found = true;
  } catch (const Error& error) {
    component.problem = error.what();
  }
  return component;
}

}  // namespace

std::string version() { return KJIT_VERSION; }

Installation installation() {
  return {
      .driver = look_for([](Component& driver) {
        detail::discover_gpus();
        driver.path = detail::driver().path;
        driver.version = detail::version_text(detail::driver().version);
      }),
      .nvrtc = look_for([](Component& nvrtc) {
        const Toolkit toolkit = find_toolkit();
        nvrtc.path = toolkit.paths.nvrtc;
        nvrtc.problem = toolkit.misfit;
        nvrtc.version = describe_nvrtc().version;
      }),
      .worker = look_for([](Component& worker) {
        worker.path = find_worker().path;
        worker.version = "build " + find_worker().id.hex().substr(0, 12);
      }),
      .remote = look_for([](Component& remote) {
        const std::optional<RemoteSettings> settings = remote_settings();
        if (!settings) throw Error("KJIT_REMOTE is not set");
        remote.path = settings->address.shown();
        RedisConnection(settings->address, settings->timeout).ping(settings->timeout);
        remote.version = std::string(settings->secret.empty() ? "unsigned" : "signed") +
                         (settings->read_only ? ", read-only" : "");
      }),
  };
}

}  // namespace kjit
