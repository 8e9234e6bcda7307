#pragma once

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/translation.hpp"
#include "compiler/worker/source_files.hpp"

namespace clang {
class Sema;
}

namespace kjit {

/// Makes the IR of each kernel of a source that has parsed. Errors and warnings go to `log`.
Lowered lower_parsed(clang::Sema& sema, Translation& translation, const Source& source,
                     const SourceFiles& files, DiagnosticLog& log);

}  // namespace kjit
