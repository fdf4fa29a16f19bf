/* An ID's two ends: binding, listening, resolving, and multicast groups. */
#include <errno.h>
#include <string.h>

#include "host/ip.h"
#include "verbs/cm/id.h"

enum {
    FIRST_AUTOMATIC_PORT = 32768,
    AUTOMATIC_PORTS = 28232, /* as in Linux */
    USUAL_HOP_LIMIT = 64,
    EXACTLY = 2, /* a path record's selector */
};

static bool read_endpoint(const struct sockaddr_in6 *given, struct endpoint *endpoint)
{
    const struct sockaddr_in *short_form = (const struct sockaddr_in *)given;
    *endpoint = (struct endpoint){.address.ipv6 = given->sin6_family == AF_INET6,
                                  .port = be16toh(given->sin6_port)};
    if (endpoint->address.ipv6)
        endpoint->address = address_of_gid(given->sin6_addr.s6_addr);
    else
        memcpy(endpoint->address.ip.bytes, &short_form->sin_addr, sizeof(short_form->sin_addr));
    return given->sin6_family == AF_INET6 || given->sin6_family == AF_INET;
}

static void write_endpoint(const struct endpoint *endpoint, const struct device *device,
                           struct sockaddr_in6 *to)
{
    const uint8_t *bytes = endpoint->address.ip.bytes;
    to->sin6_family = endpoint->address.ipv6 ? AF_INET6 : AF_INET;
    to->sin6_port = htobe16(endpoint->port);
    if (!endpoint->address.ipv6) {
        memcpy(&((struct sockaddr_in *)to)->sin_addr, bytes, sizeof(struct in_addr));
        return;
    }
    memcpy(&to->sin6_addr, bytes, sizeof(to->sin6_addr));
    if (device && IN6_IS_ADDR_LINKLOCAL(&to->sin6_addr))
        to->sin6_scope_id = (uint32_t)device->interface;
}

/* To rdma_cm a loopback address names no device either. */
static bool is_wildcard(const struct host_address *address)
{
    static const uint8_t zeros[sizeof(address->ip)];
    const uint8_t *bytes = address->ip.bytes;
    return address->ipv6 ? memcmp(bytes, zeros, sizeof(zeros) - 1) == 0 && bytes[15] <= 1
                         : bytes[0] == 0 || bytes[0] == IN_LOOPBACKNET;
}

static bool clashes(const struct cm_id *id, const struct endpoint *wanted,
                    const struct cm_id *other)
{
    const struct host_address *ours = &wanted->address;
    const struct host_address *theirs = &other->source.address;
    if (other->handle == id->handle || !other->holds_port || other->source.port != wanted->port ||
        other->is_for_datagrams != id->is_for_datagrams ||
        (id->reuses_address && other->reuses_address && !other->listeners) ||
        (ours->ipv6 != theirs->ipv6 && id->keeps_to_family && other->keeps_to_family))
        return false;
    return is_wildcard(ours) || is_wildcard(theirs) || ip_is_same(ours, theirs);
}

static bool is_free(const struct cm_id *id, const struct endpoint *wanted)
{
    const struct table *ids = &id->channel->machine->cm_ids;
    for (uint32_t handle = 0; handle < ids->room; handle++)
        if (table_find(ids, handle) && clashes(id, wanted, table_find(ids, handle)))
            return false;
    return true;
}

static int bind_to(struct cm_id *id, struct endpoint wanted)
{
    struct machine *machine = id->channel->machine;
    struct device *device = machine_device_with(machine, &wanted.address);
    bool chooses_port = !wanted.port;
    if (id->stage != ID_NEW)
        return EINVAL;
    if (!device && !is_wildcard(&wanted.address))
        return EADDRNOTAVAIL;
    id->keeps_to_family |= !wanted.address.ipv6;
    for (int tries = chooses_port ? 64 : 1; tries; tries--) {
        if (chooses_port)
            wanted.port = (uint16_t)(FIRST_AUTOMATIC_PORT +
                                     random_below(&machine->devices->cm.random, AUTOMATIC_PORTS));
        if (is_free(id, &wanted)) {
            id->source = wanted;
            id->device = device;
            id->stage = ID_BOUND;
            id->holds_port = true;
            return 0;
        }
    }
    return chooses_port ? EADDRNOTAVAIL : EADDRINUSE;
}

int id_bind(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    const struct rdma_ucm_bind_ip *asked = call->arguments;
    struct endpoint wanted;
    (void)channel;
    return read_endpoint(&asked->addr, &wanted) ? bind_to(id, wanted) : EAFNOSUPPORT;
}

void id_stop_listening(struct cm_id *id)
{
    while (id->listener_count)
        cm_stop_listening(&id->listeners[--id->listener_count]);
    free(id->listeners);
    id->listeners = NULL;
}

int id_listen(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    int error = id->stage == ID_NEW ? bind_to(id, (struct endpoint){.port = 0}) : 0;
    size_t devices = 0;
    (void)call;
    if (error || id->stage != ID_BOUND || id->listeners)
        return error ? error : EINVAL;
    /* Only those that do not listen may share a port. */
    struct cm_id exclusive = *id;
    exclusive.reuses_address = false;
    if (!is_free(&exclusive, &id->source))
        return EADDRINUSE;
    for (const struct device *device = channel->machine->devices; device; device = device->next)
        devices++;
    if (!devices || !(id->listeners = calloc(devices, sizeof(*id->listeners))))
        return ENOMEM;
    const struct host_address *address = &id->source.address;
    uint8_t version = address->ipv6 ? 6 : 4;
    for (struct device *device = channel->machine->devices; device; device = device->next) {
        if (id->device && id->device != device)
            continue;
        struct cm_listener *listener = &id->listeners[id->listener_count];
        *listener = (struct cm_listener){
            id,
            id->source.port,
            id->is_for_datagrams,
            id->keeps_to_family || id->device ? version : 0,
        };
        if (id->device)
            listener->address = address->ip;
        if (!cm_listen(&device->cm, listener)) {
            id_stop_listening(id);
            return EADDRINUSE;
        }
        id->listener_count++;
    }
    return 0;
}

/* A link-local one only for a link-local peer, or if there is no other. */
static const struct host_address *address_for(const struct device *device,
                                              const struct host_address *peer)
{
    const struct host_address *found = NULL;
    for (const struct gid *gid = device->gids + GIDS; gid-- > device->gids;) {
        bool has_same_scope = !peer->ipv6 || (gid == device->gids) == (peer->ip.bytes[0] == 0xfe);
        if (gid->is_set && gid->address.ipv6 == peer->ipv6 && (has_same_scope || !found))
            found = &gid->address;
    }
    return found;
}

/* The device and address that reach the destination, where the ID is bound to none. */
static struct device *choose_source(const struct machine *machine, const struct host_address *peer,
                                    uint32_t scope, struct host_address *source)
{
    struct device *device = machine_device_with(machine, peer);
    struct ip_route route;
    if (device) {
        *source = *peer;
        return device;
    }
    device = machine->devices;
    if (!is_wildcard(peer) && !address_is_group(peer)) {
        if (!ip_route_to(machine->netlink, peer, (int)scope, &route))
            return NULL;
        while (device && device->interface != route.interface)
            device = device->next;
        *source = route.source;
        if (!device || device_find_gid(device, source) >= 0)
            return device;
    }
    const struct host_address *own = address_for(device, peer);
    if (own)
        *source = *own;
    return own ? device : NULL;
}

static struct ib_uverbs_global_route route_between(const struct cm_id *id,
                                                   const struct host_address *peer)
{
    struct ib_uverbs_global_route route = {
        .sgid_index = (uint8_t)device_find_gid(id->device, &id->source.address),
        .hop_limit = USUAL_HOP_LIMIT,
        .traffic_class = id->traffic_class};
    gid_of_address(peer, route.dgid);
    return route;
}

struct ib_uverbs_ah_attr id_address_of_peer(const struct cm_id *id)
{
    struct ib_uverbs_ah_attr address = {route_between(id, &id->destination.address), .is_global = 1,
                                        .port_num = THE_PORT};
    if (id->connection) {
        address.grh.traffic_class = id->connection->path.tos;
        address.grh.flow_label = id->connection->path.flow_label;
    }
    return address;
}

/* It works on a copy, so that the ID stays as it was while the neighbour is being asked for. */
static int resolve(struct cm_id *id, struct endpoint peer, uint32_t scope, bool is_last_try)
{
    struct cm_id trial = *id;
    if (!trial.device && !(trial.device = choose_source(id->channel->machine, &peer.address, scope,
                                                        &trial.source.address)))
        return ENETUNREACH;
    if (is_wildcard(&peer.address))
        peer.address = trial.source.address;
    struct ib_uverbs_global_route route = route_between(&trial, &peer.address);
    int error = device_path(trial.device, &route, is_last_try, &trial.path);
    if (!error) {
        *id = trial;
        id->destination = peer;
        id->stage = ID_HAS_PEER;
    }
    return error;
}

int id_resolve_address(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    const struct rdma_ucm_resolve_ip *asked = call->arguments;
    struct endpoint peer;
    struct endpoint source;
    (void)channel;
    if (!read_endpoint(&asked->dst_addr, &peer) || id->stage > ID_BOUND || id->listeners)
        return EINVAL;
    if (!read_endpoint(&asked->src_addr, &source))
        source = (struct endpoint){.address.ipv6 = peer.address.ipv6};
    int error = id->stage == ID_NEW ? bind_to(id, source) : 0;
    if (error || (id->device && id->source.address.ipv6 != peer.address.ipv6))
        return error ? error : EINVAL;
    error =
        resolve(id, peer, peer.address.ipv6 ? asked->dst_addr.sin6_scope_id : 0, call->is_last_try);
    if (error == EINPROGRESS)
        return error;
    return id_report(id, id, error ? EVENT_ADDRESS_ERROR : EVENT_ADDRESS_RESOLVED, -error) ? 0
                                                                                           : ENOMEM;
}

int id_resolve_route(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    (void)channel;
    (void)call;
    if (id->stage != ID_HAS_PEER)
        return EINVAL;
    id->stage = ID_HAS_ROUTE;
    return id_report(id, id, EVENT_ROUTE_RESOLVED, 0) ? 0 : ENOMEM;
}

int id_query_route(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    struct rdma_ucm_query_route_resp *results = call->results;
    struct ib_user_path_rec *record = &results->ib_route[0];
    (void)channel;
    if (id->stage >= ID_BOUND)
        write_endpoint(&id->source, id->device, &results->src_addr);
    if (!id->device)
        return 0;
    results->node_guid = htobe64(guid_of_mac(id->device->nic->port.mac));
    results->port_num = THE_PORT;
    results->num_paths = id->stage == ID_HAS_ROUTE;
    *record = (struct ib_user_path_rec){.reversible = 1,
                                        .mtu = code_of_mtu(id->device->mtu),
                                        .pkey = DEFAULT_PARTITION_KEY,
                                        .hop_limit = USUAL_HOP_LIMIT,
                                        .traffic_class = id->traffic_class,
                                        .numb_path = 1,
                                        .mtu_selector = EXACTLY};
    gid_of_address(&id->source.address, record->sgid);
    if (id->stage >= ID_HAS_PEER) {
        write_endpoint(&id->destination, id->device, &results->dst_addr);
        gid_of_address(&id->destination.address, record->dgid);
    }
    return 0;
}

/* The shim has put the value in its pointer's place. */
int id_set_option(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    const struct rdma_ucm_set_option *asked = call->arguments;
    bool is_flag =
        asked->optname == RDMA_OPTION_ID_REUSEADDR || asked->optname == RDMA_OPTION_ID_AFONLY;
    uint8_t byte;
    int flag;
    (void)channel;
    memcpy(&byte, &asked->optval, sizeof(byte));
    memcpy(&flag, &asked->optval, sizeof(flag));
    if (asked->level != RDMA_OPTION_ID || asked->optname > RDMA_OPTION_ID_ACK_TIMEOUT)
        return ENOSYS;
    if (asked->optlen != (is_flag ? sizeof(flag) : sizeof(byte)))
        return EINVAL;
    if (asked->optname == RDMA_OPTION_ID_TOS)
        id->traffic_class = byte;
    else if (asked->optname == RDMA_OPTION_ID_REUSEADDR)
        id->reuses_address = flag;
    else if (asked->optname == RDMA_OPTION_ID_AFONLY)
        id->keeps_to_family = flag;
    else if (id->is_for_datagrams || byte > LONGEST_TIME_CODE)
        return EINVAL;
    else
        id->ack_timeout = byte;
    return 0;
}

/* Switches flood a group's frames, so there is nobody to tell. */
int id_join_group(struct cm_channel *channel, struct cm_id *id, struct call *call)
{
    const struct rdma_ucm_join_ip_mcast *asked = call->arguments;
    struct endpoint group;
    if (!id->is_for_datagrams || !id->device || !read_endpoint(&asked->addr, &group) ||
        !address_is_group(&group.address) || group.address.ipv6 != id->source.address.ipv6)
        return EINVAL;
    struct cm_id *membership = id_create(channel);
    if (!membership)
        return ENOMEM;
    membership->member = id;
    membership->user_handle = asked->uid;
    struct rdma_ucm_event_resp *event = id_report(id, membership, EVENT_MULTICAST_JOIN, 0);
    if (!event) {
        id_destroy(membership, call->now);
        return ENOMEM;
    }
    event->param.ud = (struct rdma_ucm_ud_param){
        MULTICAST_QP,
        DATAGRAM_QUEUE_KEY,
        {route_between(id, &group.address), .is_global = 1, .port_num = THE_PORT}};
    ((struct rdma_ucm_create_id_resp *)call->results)->id = membership->handle;
    return 0;
}
