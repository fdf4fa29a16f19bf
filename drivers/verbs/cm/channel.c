/* A channel's IDs and events. */
#include <errno.h>
#include <unistd.h>

#include "verbs/cm/id.h"
#include "verbs/event_pipe.h"
#include "verbs/server.h"

enum {
    MOST_IDS = 65536 /* of a machine; librdmacm can index no more */
};

struct pending_event {
    TAILQ_ENTRY(pending_event) line;
    struct cm_id *owner;
    struct rdma_ucm_event_resp event;
};

/* The pipe holds one byte while events wait. */
static void show_whether_waiting(const struct cm_channel *channel)
{
    event_pipe_withdraw(channel->pipe, 1, NULL);
    if (!TAILQ_EMPTY(&channel->events))
        event_pipe_post(channel->pipe, "", 1);
}

struct rdma_ucm_event_resp *id_report(struct cm_id *owner, const struct cm_id *subject,
                                      enum id_event event, int status)
{
    struct cm_channel *channel = owner->channel;
    struct pending_event *pending = malloc(sizeof(*pending));
    if (!pending)
        return NULL;
    *pending = (struct pending_event){.owner = owner,
                                      .event = {(subject->member ? subject : owner)->user_handle,
                                                subject->handle, event, (uint32_t)status}};
    bool is_first = TAILQ_EMPTY(&channel->events);
    TAILQ_INSERT_TAIL(&channel->events, pending, line);
    if (is_first)
        show_whether_waiting(channel);
    return &pending->event;
}

struct cm_id *id_create(struct cm_channel *channel)
{
    uint32_t handle;
    struct cm_id *id = table_create(&channel->machine->cm_ids, sizeof(*id), MOST_IDS, &handle);
    if (id)
        *id = (struct cm_id){channel, handle, .ack_timeout = NO_TIMEOUT_CHOSEN};
    return id;
}

static void release(struct cm_id *id, picos now)
{
    id_stop_listening(id);
    if (id->connection)
        cm_close(id->connection, now);
    table_destroy(&id->channel->machine->cm_ids, id->handle);
}

void id_destroy(struct cm_id *id, picos now)
{
    struct cm_channel *channel = id->channel;
    const struct machine *machine = channel->machine;
    for (struct pending_event *next, *at = TAILQ_FIRST(&channel->events); at; at = next) {
        next = TAILQ_NEXT(at, line);
        if (at->owner != id && at->event.id != id->handle)
            continue;
        /* The program has not heard of this connection, so it could never end it. */
        if (at->event.event == EVENT_CONNECT_REQUEST && at->owner == id)
            release(id_at(machine, at->event.id), now);
        TAILQ_REMOVE(&channel->events, at, line);
        free(at);
    }
    for (uint32_t handle = 0; id->is_for_datagrams && handle < machine->cm_ids.room; handle++)
        if (id_at(machine, handle) && id_at(machine, handle)->member == id)
            release(id_at(machine, handle), now);
    release(id, now);
    show_whether_waiting(channel);
}

int channel_create_id(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    const struct rdma_ucm_create_id *asked = call->arguments;
    if (asked->ps != RDMA_PS_TCP && asked->ps != RDMA_PS_UDP)
        return asked->ps == RDMA_PS_IB || asked->ps == RDMA_PS_IPOIB ? EOPNOTSUPP : EINVAL;
    if (!(id = id_create(channel)))
        return ENOMEM;
    id->user_handle = asked->uid;
    id->is_for_datagrams = asked->ps == RDMA_PS_UDP;
    call->address = asked->response;
    ((struct rdma_ucm_create_id_resp *)call->results)->id = id->handle;
    return 0;
}

int channel_destroy_id(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    (void)channel;
    ((struct rdma_ucm_destroy_id_resp *)call->results)->events_reported = id->events_read;
    id_destroy(id, call->now);
    return 0;
}

int channel_give_event(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    struct pending_event *first = TAILQ_FIRST(&channel->events);
    if (!first)
        return EAGAIN;
    *(struct rdma_ucm_event_resp *)call->results = first->event;
    first->owner->events_read++;
    id = id_at(channel->machine, first->event.id);
    if (id->member)
        id->events_read++;
    TAILQ_REMOVE(&channel->events, first, line);
    free(first);
    show_whether_waiting(channel);
    return 0;
}

/* Only whoever holds the old channel's descriptor can take an ID from it. */
int channel_take_id(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    const struct rdma_ucm_migrate_id *asked = call->arguments;
    const struct machine *machine = channel->machine;
    id = id_at(machine, asked->id);
    if (!id || id->member || id->channel->identity != event_pipe_identity(call->named))
        return ENOENT;
    struct cm_channel *old = id->channel;
    ((struct rdma_ucm_migrate_resp *)call->results)->events_reported = id->events_read;
    /* One whose request is still unread goes only with its listener. */
    for (struct pending_event *at = TAILQ_FIRST(&old->events); at; at = TAILQ_NEXT(at, line))
        if (at->event.id == id->handle && at->owner != id)
            return EINVAL;
    for (struct pending_event *next, *at = TAILQ_FIRST(&old->events); at && old != channel;
         at = next) {
        next = TAILQ_NEXT(at, line);
        if (at->owner == id) {
            id_at(machine, at->event.id)->channel = channel;
            TAILQ_REMOVE(&old->events, at, line);
            TAILQ_INSERT_TAIL(&channel->events, at, line);
        }
    }
    for (uint32_t handle = 0; id->is_for_datagrams && handle < machine->cm_ids.room; handle++)
        if (id_at(machine, handle) && id_at(machine, handle)->member == id)
            id_at(machine, handle)->channel = channel;
    id->channel = channel;
    show_whether_waiting(old);
    show_whether_waiting(channel);
    return 0;
}

bool id_is_unannounced(const struct cm_id *id)
{
    const struct pending_event *at = id->user_handle ? NULL : TAILQ_FIRST(&id->channel->events);
    while (at && (at->event.id != id->handle || at->owner == id))
        at = TAILQ_NEXT(at, line);
    return at != NULL;
}

struct cm_channel *cm_channel_open(struct machine *machine, struct enclosures *given)
{
    struct cm_channel *channel = malloc(sizeof(*channel));
    int pipe = channel ? event_pipe_open(&given->descriptors[0]) : -1;
    if (pipe < 0) {
        free(channel);
        return NULL;
    }
    given->count = 1;
    *channel = (struct cm_channel){machine, pipe, event_pipe_identity(pipe)};
    TAILQ_INIT(&channel->events);
    return channel;
}

void cm_channel_close(struct cm_channel *channel, picos now)
{
    for (struct pending_event *next, *at = TAILQ_FIRST(&channel->events); at; at = next) {
        next = TAILQ_NEXT(at, line);
        free(at);
    }
    for (uint32_t handle = 0; handle < channel->machine->cm_ids.room; handle++) {
        struct cm_id *id = id_at(channel->machine, handle);
        if (id && id->channel == channel)
            release(id, now);
    }
    close(channel->pipe);
    free(channel);
}

bool verbs_listens(const struct machine *machine, uint16_t port)
{
    for (uint32_t handle = 0; handle < machine->cm_ids.room; handle++) {
        const struct cm_id *id = id_at(machine, handle);
        if (id && id->listeners && id->source.port == port)
            return true;
    }
    return false;
}
