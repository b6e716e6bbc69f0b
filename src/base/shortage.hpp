#pragma once

#include <cerrno>
#include <functional>

#include "base/result.hpp"

/// What happens when the system has no thread, descriptor or memory to give: only the work that needed it
/// fails, one warning is logged, the work is tried again, and no child is blamed.
namespace pillion {

/// The code for a nameserver that does not answer, which counts as a shortage too.
inline constexpr int silent_dns = ENODATA;

/// Whether an errno means such a shortage, and so says nothing about the child or server concerned.
bool is_shortage(int code);

/// Warns, unless the same shortage was met less than a minute ago. Call from the loop's thread.
void say_shortage(const Error& error, std::string_view consequence = "Pillion will try again");

/// Runs the action, and turns an exception into a warning. Call from the loop's thread.
void contain(const std::function<void()>& action);

/// Sets some address space aside, which an allocation that would fail gets instead. Call once, at the start.
void reserve_memory();

/// True from when an allocation has drawn on that reserve until it can be filled again. Whoever holds memory
/// that grows with the load must then give some up, and take no more. Cheap, and for any thread.
bool memory_is_scarce();

/// Starts a thread with a small stack, which nothing ever waits for.
Result<> start_thread(std::function<void()> body);

}  // namespace pillion
