/* How much can still arrive after a lossless group has decided to pause its sender. */
#pragma once

#include "switch/settings.h"

/* `round_trip` is both ways of the cable, with any delay that faults can add. */
int64_t headroom_needed(const struct switch_settings *settings, int64_t rate, picos round_trip);
