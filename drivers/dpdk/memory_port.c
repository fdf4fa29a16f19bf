/*
 * Replays a capture from memory, round and round, as fast as its link takes it, and discards what
 * it receives. It is load without I/O: the counterpart of DPDK's net_null, with real frames.
 */
#include "dpdk/live_port.h"
#include "dpdk/mbuf_bytes.h"
#include "host/pcap_host.h"

enum {
    MOST_FRAMES = 16384,
    MARKED_BYTES = 48, /* to the end of an IPv4 header behind two tags */
};

struct memory_state {
    struct arena arena; /* the capture, until there are packet buffers to hold it */
    struct recorded {
        uint8_t *bytes;
        uint16_t length;
        uint8_t head[MARKED_BYTES]; /* again, where reading it misses no cache */
    } * recorded;
    struct rte_mbuf **frames;
    uint32_t count, next;
};

static int load(struct live_port *port, pcap_t *capture, struct problem *problem)
{
    struct memory_state *state = port->state;
    const char *path = port->host->attach.target;
    struct pcap_pkthdr *record;
    const uint8_t *bytes;
    int status;
    while ((status = pcap_next_ex(capture, &record, &bytes)) == 1) {
        if (state->count == MOST_FRAMES || record->caplen > port->max_frame)
            return FAIL(problem,
                        "%s: frame %u is too long or one too many; keep to %d frames "
                        "within switch.max_frame",
                        path, state->count + 1, MOST_FRAMES);
        uint8_t *copy = ARENA_ARRAY(&state->arena, uint8_t, record->caplen);
        if (!copy)
            return FAIL_NO_MEMORY(problem);
        struct recorded *recorded = &state->recorded[state->count++];
        *recorded =
            (struct recorded){memcpy(copy, bytes, record->caplen), (uint16_t)record->caplen};
        memcpy(recorded->head, bytes, MIN(record->caplen, MARKED_BYTES));
    }
    if (status == PCAP_ERROR)
        return FAIL(problem, "%s: %s; mend the file with editcap", path, pcap_geterr(capture));
    return 0;
}

static int open_port(struct live_port *port, const struct scenario *scenario,
                     struct problem *problem)
{
    (void)scenario;
    struct memory_state *state = port->state;
    port->ring = BURST;
    if (!*port->host->attach.target)
        return 0;
    state->recorded = ARENA_ARRAY(&state->arena, struct recorded, MOST_FRAMES);
    state->frames = ARENA_ARRAY(&state->arena, struct rte_mbuf *, MOST_FRAMES);
    if (!state->recorded || !state->frames)
        return FAIL_NO_MEMORY(problem);
    pcap_t *capture = pcap_open_ethernet(port->host->attach.target, problem);
    if (!capture)
        return -1;
    int status = load(port, capture, problem);
    pcap_close(capture);
    port->held = state->count;
    return status;
}

OUT_OF_LINE static struct rte_mbuf *copy_of(struct live_port *port, const struct recorded *recorded)
{
    struct rte_mbuf *frame = rte_pktmbuf_alloc(port->pool);
    if (frame)
        memcpy(rte_pktmbuf_append(frame, recorded->length), recorded->bytes, recorded->length);
    return frame;
}

static int start(struct live_port *port, struct problem *problem)
{
    struct memory_state *state = port->state;
    for (uint32_t i = 0; i < state->count; i++)
        if (!(state->frames[i] = copy_of(port, &state->recorded[i])))
            return FAIL_NO_MEMORY(problem);
    return 0;
}

static void mend(struct rte_mbuf *frame, const struct recorded *recorded)
{
    memcpy(rte_pktmbuf_mtod(frame, uint8_t *), recorded->head, MARKED_BYTES);
    frame->ol_flags |= MBUF_INTACT_LOAN;
}

/* A frame is lent rather than copied, unless it is still out from the last time round. */
static unsigned receive(struct live_port *port, struct rte_mbuf **frames, int64_t *arrivals,
                        unsigned most)
{
    (void)arrivals;
    struct memory_state *state = port->state;
    struct rte_mbuf *const *kept = state->frames;
    uint32_t at = state->next;
    uint32_t end = state->count;
    unsigned count = 0;
    for (; count < most && end; count++) {
        struct rte_mbuf *frame = kept[at];
        if (USUALLY(rte_mbuf_refcnt_read(frame) == 1)) {
            if (!(frame->ol_flags & MBUF_INTACT_LOAN))
                mend(frame, &state->recorded[at]);
            rte_mbuf_refcnt_set(frame, 2);
        } else if (!(frame = copy_of(port, &state->recorded[at]))) {
            break;
        }
        frames[count] = frame;
        if (RARELY(++at == end))
            at = 0;
    }
    state->next = at;
    return count;
}

static unsigned transmit(struct live_port *port, struct rte_mbuf **frames, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        mbuf_release(frames[i]);
    port->sent += count;
    return count;
}

static void close_port(struct live_port *port)
{
    struct memory_state *state = port->state;
    for (uint32_t i = 0; i < state->count; i++)
        rte_pktmbuf_free(state->frames[i]);
    arena_release(&state->arena);
}

const struct port_type memory_port = {.open = open_port,
                                      .start = start,
                                      .receive = receive,
                                      .transmit = transmit,
                                      .close = close_port,
                                      .state_bytes = sizeof(struct memory_state),
                                      .can_push_back = true};
