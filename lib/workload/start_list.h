/*
 * Whatever waits for its start: the earliest first, and ties in the order of adding. It is a
 * pairing heap, which starts that are added in order make a plain list.
 */
#pragma once

#include <stddef.h>

#include "core/time.h"

/* A member of what waits. All zeros at first. */
struct start_ticket {
    picos time;
    uint64_t number;
    struct start_ticket *child, *sibling;
    struct start_ticket **holder; /* what points to it; NULL unless it waits */
};

/* All zeros at first. It must stay where it is. */
struct start_list {
    struct start_ticket *first, *last_added;
    uint64_t added;
};

void start_list_add(struct start_list *list, struct start_ticket *ticket, picos time);

/* If it is there. */
void start_list_remove(struct start_list *list, struct start_ticket *ticket);

static inline picos start_list_next(const struct start_list *list)
{
    return list->first ? list->first->time : NEVER;
}

/* Removes the first, if it starts by `time`; or gives NULL. */
static inline struct start_ticket *start_list_take(struct start_list *list, picos time)
{
    struct start_ticket *first = list->first;
    if (!first || first->time > time)
        return NULL;
    start_list_remove(list, first);
    return first;
}
