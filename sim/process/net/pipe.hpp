#pragma once

#include <faultline/process/kernel/open_file.hpp>

namespace faultline::process {

// Opens the FIFO that `inode_id` identifies on this node. Like open(2), it may block until the other end is open.
// An error is a positive errno value, or `-restartable_interruption`.
std::expected<std::shared_ptr<OpenFile>, int> open_fifo(Task& task, uint64_t inode_id, int flags);

}  // namespace faultline::process
