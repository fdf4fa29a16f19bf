#include "nic/multicast.h"

#include <stdlib.h>

#include "nic/transport.h"
#include "wire/bigendian.h"

struct membership {
    LIST_ENTRY(membership) peers;
    struct qp *qp;
    struct ip_address group;
    bool ipv6;
};

static bool is_of_group(const struct membership *member, const struct ip_address *group, bool ipv6)
{
    return member->ipv6 == ipv6 && memcmp(&member->group, group, sizeof(*group)) == 0;
}

static void come_back(void *nic, struct frame *frame, picos now)
{
    multicast_receive(nic, frame, now);
}

bool multicast_join(struct qp *qp, const struct ip_address *group, bool ipv6)
{
    struct multicast *multicast = &qp->nic->multicast;
    struct event_queue *events = port_events(&qp->nic->port);
    if (!multicast->own_frames.deliver)
        delay_line_init(&multicast->own_frames, events, come_back, qp->nic);
    struct membership *member = event_queue_reserve(events) ? malloc(sizeof(*member)) : NULL;
    if (!member)
        return false;
    multicast_leave(qp, group, ipv6);
    *member = (struct membership){.qp = qp, .group = *group, .ipv6 = ipv6};
    LIST_INSERT_HEAD(&multicast->members, member, peers);
    return true;
}

bool multicast_leave(struct qp *qp, const struct ip_address *group, bool ipv6)
{
    bool was_member = false;
    for (struct membership *next, *member = LIST_FIRST(&qp->nic->multicast.members); member;
         member = next) {
        next = LIST_NEXT(member, peers);
        if (member->qp == qp && (!group || is_of_group(member, group, ipv6))) {
            LIST_REMOVE(member, peers);
            free(member);
            was_member = true;
        }
    }
    return was_member;
}

uint64_t multicast_mac(const struct ip_address *group, bool ipv6)
{
    return ipv6 ? UINT64_C(0x333300000000) | load32(group->bytes + 12)
                : UINT64_C(0x01005e000000) | (load32(group->bytes) & 0x7fffff);
}

OUT_OF_LINE void multicast_receive(struct nic *nic, struct frame *frame, picos now)
{
    const struct headers *headers = &frame->headers;
    for (const struct membership *member = LIST_FIRST(&nic->multicast.members); member;
         member = LIST_NEXT(member, peers)) {
        if (!is_of_group(member, &headers->ip.destination, headers->layers & LAYER_IPV6))
            continue;
        struct frame *copy = frame_clone(nic_pool(nic), frame);
        if (copy)
            nic_deliver(nic, member->qp, copy, now);
        else
            drops_count(&nic->port.refused, DROP_NO_MEMORY, frame->length, now);
    }
    frame_free(nic_pool(nic), frame);
}

OUT_OF_LINE void multicast_sent(struct nic *nic, const struct frame *frame, picos now)
{
    struct frame *copy =
        LIST_EMPTY(&nic->multicast.members) ? NULL : frame_clone(nic_pool(nic), frame);
    if (copy) {
        copy->time = now;
        delay_line_push(&nic->multicast.own_frames, copy);
    }
}
