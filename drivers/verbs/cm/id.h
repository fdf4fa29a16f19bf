/* What the files that serve rdma_cm share. Each command returns an errno. */
#pragma once

#include "verbs/cm/channel.h"

#include <rdma/rdma_user_cm.h>

/* The numbers are those of enum rdma_cm_event_type, whose header clashes with the kernel's. */
enum id_event {
    EVENT_ADDRESS_RESOLVED = 0,
    EVENT_ADDRESS_ERROR = 1,
    EVENT_ROUTE_RESOLVED = 2,
    EVENT_CONNECT_REQUEST = 4,
    EVENT_CONNECT_RESPONSE = 5,
    EVENT_UNREACHABLE = 7,
    EVENT_REJECTED = 8,
    EVENT_ESTABLISHED = 9,
    EVENT_DISCONNECTED = 10,
    EVENT_MULTICAST_JOIN = 12,
};

enum {
    DATAGRAM_QUEUE_KEY = 0x01234567, /* RDMA_UDP_QKEY */
    NO_TIMEOUT_CHOSEN = -1,
};

/* Each includes those before it, but a listener goes no further than ID_BOUND. */
enum id_stage {
    ID_NEW,
    ID_BOUND,
    ID_HAS_PEER,
    ID_HAS_ROUTE,
};

struct endpoint {
    struct host_address address;
    uint16_t port;
};

/* An ID, or its membership of a multicast group: they have their events in common. */
struct cm_id {
    struct cm_channel *channel;
    uint32_t handle;
    uint64_t user_handle; /* zero from a request until it is accepted */
    uint32_t events_read;
    struct cm_id *member; /* of a membership, its ID */

    bool is_for_datagrams;
    enum id_stage stage;
    bool holds_port; /* an accepted connection shares its listener's */
    struct endpoint source, destination;
    struct device *device; /* NULL while its address is a wildcard */
    struct path path;
    struct cm_listener *listeners; /* one for each device that it listens on */
    uint32_t listener_count;
    struct cm_connection *connection;

    /* Options. */
    uint8_t traffic_class;
    int ack_timeout;
    bool reuses_address, keeps_to_family;
};

struct cm_channel {
    struct machine *machine;
    int pipe;
    ino_t identity;
    TAILQ_HEAD(, pending_event) events;
};

/* `id` is NULL for the commands that name none. */
typedef int id_command(struct cm_channel *channel, struct cm_id *id, struct call *call);

static inline struct cm_id *id_at(const struct machine *machine, uint32_t handle)
{
    return table_find(&machine->cm_ids, handle);
}

/* channel.c */

id_command channel_create_id, channel_destroy_id, channel_give_event, channel_take_id;

struct cm_id *id_create(struct cm_channel *channel);
void id_destroy(struct cm_id *id, picos now);

/* The program has yet to read the event that gives its handle. */
bool id_is_unannounced(const struct cm_id *id);

/*
 * Queues an event, and returns it for its details to be filled in; NULL when memory is short. It
 * counts as one of `owner`'s, and is about `subject`: the same, a new connection or a membership.
 */
struct rdma_ucm_event_resp *id_report(struct cm_id *owner, const struct cm_id *subject,
                                      enum id_event event, int status);

/* addressing.c */

id_command id_bind, id_listen, id_resolve_address, id_resolve_route, id_query_route, id_set_option,
    id_join_group;
void id_stop_listening(struct cm_id *id);

/* The way to its destination, in the form that makes an address handle. */
struct ib_uverbs_ah_attr id_address_of_peer(const struct cm_id *id);

/* connecting.c */

id_command id_connect, id_accept, id_reject, id_disconnect, id_notify, id_describe_queue_pair;
