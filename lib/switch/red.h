/* Random early detection on the instantaneous queue, as DCQCN expects of a switch. */
#pragma once

#include "core/random.h"
#include "switch/settings.h"

struct red {
    int64_t kmin, kmax;
    double slope;
};

static inline struct red red_from(const struct ecn_settings *settings)
{
    int64_t span = MAX(settings->kmax - settings->kmin, 1);
    return (struct red){settings->kmin, settings->kmax, settings->pmax / (double)span};
}

/* Never up to Kmin, rising to Pmax at Kmax, always beyond. */
static inline bool red_chooses(const struct red *red, int64_t queued, struct random *random)
{
    return queued > red->kmin &&
           (queued > red->kmax || random_chance(random, red->slope * (double)(queued - red->kmin)));
}
