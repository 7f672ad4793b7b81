// Every operation that the typed layer forwards to.
#pragma once

#include <anyshmem/detail/coll/alltoalls.hpp>
#include <anyshmem/detail/coll/collect.hpp>
#include <anyshmem/detail/coll/reduce.hpp>
#include <anyshmem/detail/ops/atomics.hpp>
#include <anyshmem/detail/ops/context.hpp>
#include <anyshmem/detail/ops/rma.hpp>
#include <anyshmem/detail/ops/signals.hpp>
#include <anyshmem/detail/ops/wait.hpp>
