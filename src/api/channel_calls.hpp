// The collectives that take a team's channels. They work on any memory that kernels can reach.
#pragma once

#include <bit>

#include "api/entry.hpp"
#include "kernels/channel_call.hpp"

namespace anyshmem::detail {

/// Throws unless kernels can use the array.
void check_array(Call call, const char* name, const void* array, std::size_t bytes,
                 unsigned alignment);

/// Whether a collective on a stream takes the channels: if the team has them, or if the rounds that
/// kernels and hosts use cannot do it. Those need no preparation, so they never block the caller.
bool takes_channels(const Team& team, const ChannelWork& work);

/// Checks the call, prepares the team if need be, and queues its work. Throws if it cannot.
void queue_on_channels(Call call, Team& team, const ChannelWork& work, void* stream);

template <class T>
inline constexpr ElementType kElementType{std::is_same_v<T, Bfloat16> ? ElementType::kBfloat
                                          : !std::is_integral_v<T>    ? ElementType::kFloat
                                          : std::is_signed_v<T>       ? ElementType::kInt
                                                                      : ElementType::kUnsigned,
                                          std::countr_zero(sizeof(T))};

}  // namespace anyshmem::detail
