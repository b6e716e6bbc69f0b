#pragma once

#include "sandbox/model/log_store.hpp"
#include "sandbox/model/message.hpp"

namespace pillion::sandbox {

/// The answer to GET /api/runs/RUN_ID/lines: as many lines as a browser lays out without a pause, and their
/// place in the run. They follow the sequence `after`, begin with the `line`th, or precede the sequence
/// `before`. By default they are the last.
std::string log_page_json(const LogStore& logs, const Request& request);

}  // namespace pillion::sandbox
