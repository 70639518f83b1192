#pragma once

#include <faultline/process/kernel/open_file.hpp>

namespace faultline::process {

// `console` is standard output and standard error. The others are the files /dev/faultline/NAME, which the variables
// FAULTLINE_HISTORY, FAULTLINE_METRICS and ANTITHESIS_SDK_LOCAL_OUTPUT name.
enum class OutputStream : uint8_t { console, history, metrics, assertions };

// Opens a write-only file that passes each complete line to the trace or the reports.
std::shared_ptr<OpenFile> open_output(Kernel& kernel, OutputStream stream);

// The last lines of the node's console in this incarnation, for a violation's detail.
std::string format_last_output(Kernel& kernel);

}  // namespace faultline::process
