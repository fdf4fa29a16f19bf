#include "core/drop.h"

const struct drop_description drop_descriptions[DROP_REASONS] = {
    [DROP_TAIL] = {"tail", "a lossy egress queue was at its limit", NULL},
    [DROP_BUFFER_FULL] = {"buffer_full", "the pool had no free cells", NULL},
    [DROP_HEADROOM] = {"headroom", "a lossless group overran its headroom",
                       "raise switch.pfc.headroom or headroom_pool, and see that pauses reach the "
                       "sender and are obeyed"},
    [DROP_WRED] = {"wred", "RED chose a frame that was not to be marked", NULL},
    [DROP_WATCHDOG] = {"watchdog", "the PFC watchdog had shut its queue or ingress group", NULL},
    [DROP_INJECTED] = {"injected", "a fault lost it", NULL},
    [DROP_LINK_DOWN] = {"link_down", "a fault or a quarantine had taken the link down", NULL},
    [DROP_NO_ROUTE] = {"no_route", "no path leads to the host that it was for",
                       "join the pieces of the topology, or send only within one"},
    [DROP_LOOP_GUARD] = {"loop_guard", "routes changed on its way, and it might have circled",
                         NULL},
    [DROP_TRUNCATED] =
        {"truncated", "the frame was shorter than its headers say",
         "mend the sender, or replay a complete capture of whole frames (tcpdump -s 0)"},
    [DROP_OVERSIZE] = {"oversize", "the frame was longer than the switch or interface allows",
                       "raise switch.max_frame, or that switch's own, or before the run an "
                       "interface's MTU (`ip link set IF mtu "
                       "4200` for path MTU 4096); or lower the sender's (perftest: -m 1024)"},
    [DROP_NIC_BUFFER] = {"nic_buffer", "a NIC's receive buffer was full", NULL},
    [DROP_BAD_ICRC] = {"bad_icrc",
                       "a NIC found that a packet for one of its queue pairs was corrupt", NULL},
    [DROP_KERNEL_RING] = {"kernel_ring", "the kernel's receive ring filled while we were late",
                          "raise live.ring, or send more slowly"},
    [DROP_NIC_RING] = {"nic_ring", "a real NIC had no room for the frame while we were late",
                       "raise pci.ring, set pci.cores, or send more slowly"},
    [DROP_EDGE_OVERFLOW] = {"edge_overflow",
                            "a host that cannot be pushed back outran its link or a pause",
                            "raise edge.queue, pace the sender, or attach it by vhost or memif"},
    [DROP_SUPER_FRAME] = {"super_frame", "the kernel passed on a frame it had not yet segmented",
                          "run `ethtool -K IF tx off` on the sender's own interface, and "
                          "`ethtool -K IF gro off lro off` on the attached one"},
    [DROP_PORT_FULL] = {"port_full", "the attached host did not take frames fast enough",
                        "lower the link's rate, raise dilation, or enlarge the host's ring"},
    [DROP_PORT_DOWN] = {"port_down", "the attached host was down or not connected",
                        "bring it up before sending to it"},
    [DROP_NO_MEMORY] = {"no_memory", "no packet buffer was free",
                        "raise live.frames, or model a smaller buffer"},
};

OUT_OF_LINE void drops_count(struct drops *drops, enum drop_reason reason, uint32_t length,
                             picos now)
{
    drops->frames[reason]++;
    if (reason >= DROP_FIRST_OUTSIDE)
        return;
    if (!drops->modelled_frames++ || now < drops->first)
        drops->first = now;
    drops->modelled_bytes += wire_bytes(length);
}

OUT_OF_LINE void drops_note(struct drops *drops, enum drop_reason reason, const struct frame *frame,
                            picos now)
{
    drops_count(drops, reason, frame->length, now);
    for (struct drop_watcher *watcher = SLIST_FIRST(&drops->watchers); watcher;
         watcher = SLIST_NEXT(watcher, peers))
        watcher->see(watcher, frame, reason, now);
}

OUT_OF_LINE void drop_frame(struct drops *drops, enum drop_reason reason, struct frame_pool *pool,
                            struct frame *frame, picos now)
{
    drops_note(drops, reason, frame, now);
    frame_free(pool, frame);
}

void drops_add(struct drops *sum, const struct drops *more)
{
    if (more->modelled_frames && (!sum->modelled_frames || more->first < sum->first))
        sum->first = more->first;
    sum->modelled_frames += more->modelled_frames;
    sum->modelled_bytes += more->modelled_bytes;
    for (int reason = 0; reason < DROP_REASONS; reason++)
        sum->frames[reason] += more->frames[reason];
}

uint64_t drops_outside(const struct drops *drops)
{
    uint64_t sum = 0;
    for (int reason = DROP_FIRST_OUTSIDE; reason < DROP_REASONS; reason++)
        sum += drops->frames[reason];
    return sum;
}
