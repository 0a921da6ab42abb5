// Plugins of the domain "test", which samples.c lists in tn_plugin_library.
#pragma once

#include <stdatomic.h>

#include "tenon/plugin.h"

// In the order of the list.
enum { SAMPLE_RELAY, SAMPLE_HALVES, SAMPLE_FLAWED, SAMPLE_COUNT };

// Of Relay.
extern atomic_int live_caches;
