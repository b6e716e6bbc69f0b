#pragma once

#include "pinboard/wire.hpp"

namespace pillion::pinboard {

/// The `error` of a reply, or else its whole body. Safe to show.
std::string error_of(const http::Response& response);

/// Why a call did not succeed, what to change, and by which rule to try again.
Refusal refusal_for(const http::Outcome& outcome);

/// For a reply that `says_superseded`.
Refusal superseded_refusal();

/// For a reply that Pillion had no memory to read.
Refusal shortage_refusal(const Error& shortage);

}  // namespace pillion::pinboard
