#pragma once

#include "base/time.hpp"

namespace pillion::http {

/// How long a client may keep a connection on which no request is being served.
struct Patience {
  Duration head = 5s;      ///< For its first byte, and from the first byte of a head to the last.
  Duration idle = 75s;     ///< Between requests. Longer than a client's own limit, so that the client closes.
  Duration closing = 30s;  ///< To take its last response.
};

}  // namespace pillion::http
