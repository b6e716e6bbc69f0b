#pragma once

#include "base/json.hpp"
#include "sandbox/model/core.hpp"

namespace pillion::sandbox {

/// The members of a process as the operator API lists it, into an object that is open.
void write_process_fields(json::Writer& out, const CoreProcess& process);

/// The answer to a request for an execution's lines.
Response logs_response(const Execution& execution, std::int64_t after, std::int64_t limit);

}  // namespace pillion::sandbox
