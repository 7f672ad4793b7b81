// How a collective on a team's channels is done. Every member must come to the same choice, so it
// depends only on the team and on what the signature holds.
#pragma once

#include "kernels/channel_call.hpp"
#include "team/channels.hpp"

namespace anyshmem::detail {

/// `team` is the host's record.
ChannelPlan plan_for(const Team& team, const Channels::Prepared& channels, const ChannelWork& work);

}  // namespace anyshmem::detail
