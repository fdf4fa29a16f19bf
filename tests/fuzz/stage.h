/* A live worker's part, in virtual time, for the targets that talk to a fabric over its sockets. */
#pragma once

#include "../unit/rig.h"
#include "fuzz.h"
#include "host/watch.h"

struct stage {
    struct rig *rig;
    char path[32];
    int folder;           /* new and empty, at `path` */
    unsigned descriptors; /* that were open before */
    int64_t budget;       /* of events; time stands still once it is spent */
};

void stage_open(struct stage *stage, const char *scenario, int64_t budget);

/* No descriptor may have been left open. */
void stage_close(struct stage *stage);

picos stage_time(const struct stage *stage);
void stage_advance(struct stage *stage, picos span);

/* Until no watch is ready. */
void stage_serve(const struct stage *stage, struct watcher *watcher);
