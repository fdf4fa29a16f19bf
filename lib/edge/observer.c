#include "edge/observer.h"

#include <stdlib.h>

#include "core/frame_traits.h"
#include "core/random.h"

enum {
    STREAM_WAYS = 4,
    /* The most READ responses taken to be missing before one that arrives. */
    LONGEST_GAP = 1024,
};

/* A queue pair's number is unique at its host, and the destination MAC names that host. */
static uint64_t stream_key(const struct headers *headers, unsigned traits)
{
    uint64_t role = (uint64_t)headers->roce.queue_pair << 1 | !(traits & OPCODE_REQUEST);
    /* Datagrams come from many senders, each with PSNs of its own. */
    if (RARELY(traits & OPCODE_DETH))
        role ^= hash64(headers->source_mac ^ (uint64_t)headers->roce.source_queue_pair << 40);
    return (headers->destination_mac * GOLDEN_RATIO_64 + role * 0xbf58476d1ce4e5b9ULL) | 1;
}

static uint32_t first_way(uint64_t key)
{
    return (uint32_t)scale_below(key, OBSERVED_STREAMS / STREAM_WAYS) * STREAM_WAYS;
}

static struct stream *find_stream(struct observer *observer, uint64_t key)
{
    struct stream *ways = &observer->streams[first_way(key)];
    for (int way = 0; way < STREAM_WAYS; way++)
        if (ways[way].key == key || !ways[way].key)
            return &ways[way];
    return &ways[(key >> 8) % STREAM_WAYS];
}

static void remember_nak(struct observer *observer, uint32_t psn)
{
    observer->naks[observer->nak_count++ % REMEMBERED_NAKS] = psn + 1;
}

/* Uses up a NAK for `psn`, or for up to `reach` beyond it. */
static bool answers_a_nak(struct observer *observer, uint32_t psn, int32_t reach)
{
    for (uint32_t age = 1; age <= MIN(observer->nak_count, REMEMBERED_NAKS); age++) {
        uint32_t *nak = &observer->naks[(observer->nak_count - age) % REMEMBERED_NAKS];
        int32_t beyond = psn_distance(*nak - 1, psn);
        if (*nak && beyond >= 0 && beyond <= reach) {
            *nak = 0;
            return true;
        }
    }
    return false;
}

/* For a packet that may be anything but its stream's next. Returns the stream's place. */
OUT_OF_LINE static uint32_t follow_closely(struct observer *observer, const struct headers *headers,
                                           uint64_t key, unsigned traits)
{
    uint32_t psn = headers->roce.psn;
    struct stream *stream = find_stream(observer, key);
    int32_t ahead = psn_distance(psn, stream->highest_sent);

    if (stream->key != key || ahead > NEW_CONNECTION_DISTANCE || ahead < -NEW_CONNECTION_DISTANCE) {
        *stream = (struct stream){.key = key, .highest_sent = psn, .expected = psn};
    } else if (ahead > 0) {
        stream->highest_sent = psn;
    } else if (!(traits & OPCODE_RELIABLE)) {
        stream->highest_sent = stream->expected = psn; /* never resent, so the sender began anew */
    } else {
        observer->counters.retransmitted_bytes += headers->payload_length;
        /* A requester that goes back with no NAK to explain it has timed out. */
        if ((traits & OPCODE_REQUEST) && psn_distance(psn, stream->last_sent) <= 0 &&
            !answers_a_nak(observer, psn, traits & OPCODE_READ ? LONGEST_GAP : 0))
            observer->counters.timeouts++;
    }
    stream->last_sent = psn;
    return (uint32_t)(stream - observer->streams);
}

/* After going back, a sender resends until it has caught up. */
static inline void send_in_order(struct observer *observer, struct stream *stream, uint32_t count,
                                 uint32_t payload)
{
    uint32_t behind = (stream->highest_sent - stream->last_sent) & PSN_MASK;
    stream->last_sent += count;
    if (behind < count)
        stream->highest_sent = stream->last_sent;
    if (behind)
        observer->counters.retransmitted_bytes += (uint64_t)MIN(behind, count) * payload;
}

void observer_enter_train(struct observer *observer, const struct frame *leader, uint32_t count)
{
    if (leader->flags & FRAME_OBSERVED)
        send_in_order(observer, &observer->streams[leader->flow], count,
                      leader->headers.payload_length);
}

static void follow_sender(struct observer *observer, struct frame *frame, unsigned traits)
{
    uint32_t psn = frame->headers.roce.psn;
    uint64_t key = stream_key(&frame->headers, traits);
    uint32_t place = first_way(key);
    struct stream *stream = &observer->streams[place];
    if (USUALLY(stream->key == key && psn == stream->last_sent + 1))
        send_in_order(observer, stream, 1, frame->headers.payload_length);
    else
        place = follow_closely(observer, &frame->headers, key, traits);
    frame->flags |= FRAME_OBSERVED;
    frame->flow = place;
}

void observer_enter(struct observer *observer, struct frame *frame)
{
    const struct roce_header *roce = &frame->headers.roce;
    if (USUALLY(frame_carries_work(frame))) {
        follow_sender(observer, frame, frame_traits(frame));
    } else if (roce->opcode == OPCODE_CNP) {
        observer->counters.cnps++;
    } else if (frame_is_nak(frame)) {
        frame->flags |= FRAME_OBSERVED; /* so that it is not taken for one of ours as it leaves */
        observer->counters.naks++;
        remember_nak(observer, roce->psn);
    }
}

static bool may_skip(const struct stream *stream, unsigned traits)
{
    return !(traits & OPCODE_RELIABLE) || (stream->may_skip && (traits & OPCODE_STARTS));
}

/* Returns the payload that it counted. */
static inline uint32_t follow_receiver(struct observer *observer, struct stream *stream,
                                       uint32_t psn, uint32_t payload, unsigned traits)
{
    bool is_response = !(traits & OPCODE_REQUEST);
    /* Going by the PSN also counts a flooded or duplicated frame once. */
    int32_t ahead = psn_distance(psn, stream->expected);
    if (USUALLY(ahead == 0) || (ahead > 0 && may_skip(stream, traits))) {
        observer->counters.delivered_bytes += payload;
        stream->expected = (psn + 1) & PSN_MASK;
        stream->may_skip = traits & (is_response ? OPCODE_ENDS : OPCODE_READ);
        stream->in_gap = false;
        return payload;
    }
    if (ahead > 0 && is_response && !stream->in_gap) {
        /* A gap in READ responses does the work of a NAK, though none is sent. */
        stream->in_gap = true;
        remember_nak(observer, psn);
    }
    return 0;
}

OUT_OF_LINE static void follow_modelled_sender(struct observer *observer,
                                               const struct headers *headers, unsigned traits)
{
    uint32_t psn = headers->roce.psn;
    uint64_t key = stream_key(headers, traits);
    struct stream *stream = find_stream(observer, key);
    struct stream_opening *opening = &observer->openings[stream - observer->streams];
    bool is_new =
        stream->key != key || abs(psn_distance(psn, stream->expected)) > NEW_CONNECTION_DISTANCE;
    int32_t since_opening = psn_distance(psn, opening->psn);
    bool opened_late = !is_new && opening->is_in_doubt && since_opening < 0;

    /* The receiver threw away what we took for the start, and now gets it again. */
    if (opened_late)
        observer->counters.delivered_bytes -= opening->counted_bytes;
    if (is_new || opened_late) {
        uint32_t first = (traits & OPCODE_STARTS ? psn : psn - 1) & PSN_MASK;
        *stream = (struct stream){.key = key, .expected = first};
        *opening = (struct stream_opening){.is_in_doubt = traits & OPCODE_RELIABLE, .psn = first};
    } else if (since_opening > NEW_CONNECTION_DISTANCE) {
        opening->is_in_doubt = false;
    }
    opening->counted_bytes +=
        follow_receiver(observer, stream, psn, headers->payload_length, traits);
}

void observer_leave(struct observer *observer, const struct frame *frame)
{
    const struct headers *headers = &frame->headers;
    unsigned traits = frame_traits(frame);
    if (RARELY(frame->flags & FRAME_CORRUPT))
        return;
    if (USUALLY(frame_carries_work(frame))) {
        if (USUALLY(frame->flags & FRAME_OBSERVED))
            follow_receiver(observer, &observer->streams[frame->flow], headers->roce.psn,
                            headers->payload_length, traits);
        else
            follow_modelled_sender(observer, headers, traits);
    } else if (!(frame->flags & (FRAME_OBSERVED | FRAME_DUPLICATE)) && frame_is_nak(frame)) {
        remember_nak(observer, headers->roce.psn);
    }
}

void observer_leave_train(struct observer *observer, struct observed_packet leader, uint32_t count)
{
    struct stream *stream = &observer->streams[leader.stream];
    unsigned traits = opcodes[leader.opcode].traits;
    int32_t seen = psn_distance(stream->expected, leader.psn + 1);
    /* Once the receiver has taken one, it takes the rest. */
    uint32_t at = seen > 0 ? (uint32_t)seen + 1 : 1;
    while (at <= count &&
           !follow_receiver(observer, stream, leader.psn + at, leader.payload, traits))
        at++;
    if (at >= count)
        return;
    observer->counters.delivered_bytes += (uint64_t)(count - at) * leader.payload;
    stream->expected = (leader.psn + count + 1) & PSN_MASK;
}
