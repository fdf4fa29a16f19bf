/* What `top` shows: two readings, as JSON, turned into rates over the model time between them. */
#pragma once

#include <jansson.h>
#include <stdio.h>

enum view {
    VIEW_PORTS,
    VIEW_QUEUES,
    VIEW_DROPS,
    VIEW_QUEUE_PAIRS,
    VIEWS,
    VIEW_ALL = VIEWS,
};

struct window {
    size_t height, width;
};

/* The most troubled rows first. Without `before`, since the start. */
void live_view_print(FILE *out, const json_t *before, const json_t *after, enum view view,
                     struct window window);

/* Every metric of one reading, as it stands. */
void live_view_print_counters(FILE *out, const json_t *reading);
