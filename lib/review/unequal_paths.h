/* A link that is slower than the others of its hop, and is given as much all the same. */
#pragma once

#include "core/list.h"
#include "review/waves.h"

struct unequal_paths {
    const struct fabric *fabric;
    struct link_share *links; /* by direction; NULL if there is nothing more to look for */
    double *shares;           /* by switch: of the sending at hand; zero between them */
    struct list loaded;       /* the directions that the wave at hand has used */
};

/* Both are false when memory is or was short. End it either way. */
bool unequal_paths_begin(struct unequal_paths *paths, const struct fabric *fabric);
bool unequal_paths_end(struct unequal_paths *paths);

/* `seconds` is what the wave would take, if it were spread in proportion to the links' rates. */
void unequal_paths_judge(struct unequal_paths *paths, struct wave wave, double seconds,
                         json_t *warnings);
