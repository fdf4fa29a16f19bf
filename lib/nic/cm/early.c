/* Requests that have come before their listener, and are given a little time for it. */
#include <stdlib.h>

#include "nic/cm/internal.h"

enum {
    MOST_EARLY = 1024,
    LOOKS = 256,
};

struct early_request {
    LIST_ENTRY(early_request) peers;
    struct cm *cm;
    struct cm_message request;
    struct path back;
    struct event timer;
    unsigned looks;
};

static void release(struct early_request *early)
{
    early->cm->early_count--;
    LIST_REMOVE(early, peers);
    event_retire(&early->timer);
    free(early);
}

static void look_again(struct event *timer, picos now)
{
    struct early_request *early = CONTAINER_OF(timer, struct early_request, timer);
    struct cm *cm = early->cm;
    if (++early->looks < LOOKS && !cm_listener_for(cm, &early->request)) {
        event_arm(timer, now + cm->listener_patience / LOOKS);
        return;
    }
    cm_hear(cm, &early->request, &early->back, now);
    release(early);
}

bool early_keep(struct cm *cm, const struct cm_message *request, const struct path *back, picos now)
{
    struct event_queue *events = port_events(&cm->mailbox.qp.nic->port);
    if (!cm->listener_patience || !cm_is_request(request->kind) || cm_listener_for(cm, request) ||
        cm->early_count == MOST_EARLY)
        return false;
    struct early_request *early = malloc(sizeof(*early));
    if (!early)
        return false;
    *early = (struct early_request){.cm = cm, .request = *request, .back = *back};
    event_init(&early->timer, events, look_again);
    LIST_INSERT_HEAD(&cm->early, early, peers);
    cm->early_count++;
    if (!event_queue_reserve(events)) {
        release(early);
        return false;
    }
    event_arm(&early->timer, now + cm->listener_patience / LOOKS);
    return true;
}

void early_forget_all(struct cm *cm)
{
    for (struct early_request *next, *early = LIST_FIRST(&cm->early); early; early = next) {
        next = LIST_NEXT(early, peers);
        release(early);
    }
}
