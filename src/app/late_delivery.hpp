#pragma once

#include "app/app.hpp"

namespace pillion::app {

/// A step for a run that overlapped another, after its own record is written down. If the state directory is
/// free by now, no other Pillion will deliver that record before the job's next run, so this one does.
Shutdown::Step late_delivery_step(App& app);

}  // namespace pillion::app
