#pragma once

namespace pillion {

/// Several lambdas as one visitor for std::visit.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace pillion
