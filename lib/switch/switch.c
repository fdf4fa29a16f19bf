#include "switch/switch.h"

#include "core/port_events.h"
#include "switch/deadlines.h"
#include "switch/pfc.h"
#include "switch/stamp.h"
#include "switch/trim.h"
#include "switch/voq.h"
#include "switch/watchdog.h"

#define SWITCH_MAC_PREFIX 0x025300000000ULL

static inline void enqueue(void *context, struct frame *frame, picos now)
{
    struct switch_node *node = context;
    struct switch_port *egress = &node->ports[frame->out_port];
    struct egress_queue *queue = &egress->queues[frame->priority];
    int64_t charge = buffer_charge(&node->buffer, frame->length);
    queue->bytes += charge;
    queue->highest = MAX(queue->highest, queue->bytes);
    gauge_add(&egress->port.queued, charge, now);
    if (egress->port.queued.level > egress->bursts.rise)
        bursts_note_arrival(egress, frame, now);
    if (RARELY(egress->credits)) {
        voq_enqueue(egress, frame, now);
        return;
    }
    if (RARELY(egress->orders) && frame_has_deadline(frame))
        deadlines_enqueue(egress, frame);
    else
        frame_queue_push(&queue->frames, frame);
    egress->port.waiting |= 1U << frame->priority;
    port_kick(&egress->port, now);
}

static inline void forward(struct switch_port *egress, struct frame *frame, int64_t charge,
                           picos now)
{
    struct switch_node *node = egress->node;
    egress->queues[frame->priority].admitted += charge;
    frame->out_port = egress->index;
    if (node->settings->latency) {
        frame->time = now + node->settings->latency;
        delay_line_push(&node->pipeline, frame);
    } else {
        enqueue(node, frame, now);
    }
}

static inline bool admit_lossless(struct switch_port *ingress, const struct frame *frame,
                                  int64_t charge, picos now)
{
    enum admission admission = buffer_admit_lossless(
        &ingress->node->buffer, &ingress->groups[frame->priority], ingress->headroom, charge);
    if (RARELY(ingress->credited))
        pfc_count_arrival(ingress, frame->priority, charge, now);
    if (RARELY(admission != ADMITTED)) {
        /* With no headroom at all the group may be empty, and then nothing would resume it. */
        const struct priority_group *group = &ingress->groups[frame->priority];
        if (!ingress->credited && (group->used || group->headroom_used))
            pfc_stop(ingress, frame->priority, now);
        if (admission == REFUSED)
            drops_note(&ingress->port.refused, DROP_HEADROOM, frame, now);
    }
    return admission != REFUSED;
}

/* Counts the drop if the answer is no. */
static inline bool lossy_queue_accepts(struct switch_port *egress, const struct frame *frame,
                                       int64_t charge, int64_t draw, picos now)
{
    struct switch_node *node = egress->node;
    const struct egress_queue *queue = &egress->queues[frame->priority];
    int64_t queued = RARELY(egress->credits) ? voq_depth(egress, frame) : queue->bytes;
    int64_t admitted = RARELY(egress->credits) ? queued : queue->admitted;
    unsigned red_drops =
        frame->headers.tos & ECN_MASK ? egress->dropped_if_ect : egress->dropped_if_not_ect;
    enum drop_reason reason;
    if (draw > pool_free(node->buffer.lossy) || !buffer_fits(&node->buffer, charge))
        reason = DROP_BUFFER_FULL;
    else if (!buffer_queue_has_room(&node->buffer, admitted, charge, draw))
        reason = DROP_TAIL;
    else if ((red_drops & 1U << frame->priority) &&
             red_chooses(&egress->red, queued, &node->random))
        reason = DROP_WRED;
    else
        return true;
    drops_note(&egress->port.link.drops, reason, frame, now);
    return false;
}

static inline void release_cells(struct switch_node *node, const struct frame *frame,
                                 int64_t charge, picos now)
{
    struct switch_port *ingress = &node->ports[frame->in_port];
    struct buffer *buffer = &node->buffer;
    unsigned bit = 1U << frame->priority;
    buffer_release(buffer, ingress->lossless & bit ? &buffer->shared : buffer->lossy,
                   &ingress->groups[frame->priority], charge);
    if ((ingress->pausing | ingress->credited) & bit)
        pfc_review(ingress, bit, now);
}

/*
 * As in an ASIC, a flooded frame is stored and charged once, until its last copy leaves. The
 * frame that arrived stays behind as the tally of its copies. Without `ports` it follows the flood
 * tree.
 */
OUT_OF_LINE static void flood(struct switch_port *ingress, struct frame *frame,
                              const struct next_hops *ports, int64_t charge, picos now)
{
    struct switch_node *node = ingress->node;
    struct frame_pool *pool = &node->shard->pool;
    struct priority_group *group = &ingress->groups[frame->priority];
    bool lossless = ingress->lossless & 1U << frame->priority;
    int64_t draw = buffer_draw(&node->buffer, group, charge);
    if (lossless && !admit_lossless(ingress, frame, charge, now)) {
        frame_free(pool, frame);
        return;
    }

    struct frame_queue copies = {0};
    frame->copies = 0;
    for (uint32_t i = 0; i < (ports ? ports->count : node->port_count); i++) {
        struct switch_port *egress = &node->ports[ports ? ports->ports[i] : i];
        if ((!ports && (egress == ingress || !egress->floods)) ||
            !(lossless || lossy_queue_accepts(egress, frame, charge, draw, now)))
            continue;
        struct frame *copy = frame_clone(pool, frame);
        if (!copy) {
            drops_note(&egress->port.link.drops, DROP_NO_MEMORY, frame, now);
            continue;
        }
        copy->tally = frame;
        copy->out_port = egress->index;
        frame_queue_push(&copies, copy);
        frame->copies++;
    }

    if (!copies.head) {
        if (lossless)
            release_cells(node, frame, charge, now);
        frame_free(pool, frame);
        return;
    }
    if (!lossless)
        buffer_take_lossy(&node->buffer, group, charge, draw);
    while (copies.head) {
        struct frame *copy = frame_queue_pop(&copies);
        forward(&node->ports[copy->out_port], copy, charge, now);
    }
}

void switch_replicate(struct switch_port *ingress, struct frame *frame, struct next_hops ports,
                      picos now)
{
    frame->in_port = ingress->index;
    flood(ingress, frame, &ports, buffer_charge(&ingress->node->buffer, frame->length), now);
}

OUT_OF_LINE static bool admit_lossy(struct switch_port *ingress, struct switch_port *egress,
                                    const struct frame *frame, int64_t charge, picos now)
{
    struct buffer *buffer = &ingress->node->buffer;
    struct priority_group *group = &ingress->groups[frame->priority];
    int64_t draw = buffer_draw(buffer, group, charge);
    if (!lossy_queue_accepts(egress, frame, charge, draw, now))
        return false;
    buffer_take_lossy(buffer, group, charge, draw);
    return true;
}

static inline void count_sent(struct egress_queue *queue, const struct frame *frame)
{
    queue->sent_frames++;
    queue->sent_bytes += wire_bytes(frame->length);
}

/* What enqueue and dequeue come to on a clear port. An empty queue marks nothing. */
static inline void pass_through(struct switch_port *egress, struct frame *frame, int64_t charge,
                                picos now)
{
    struct egress_queue *queue = &egress->queues[frame->priority];
    if (RARELY(charge > queue->highest))
        queue->highest = charge;
    count_sent(queue, frame);
    if (RARELY(frame->trailer))
        switch_stamp(egress, frame, now);
    port_send_at_once(&egress->port, frame, charge, now);
}

static inline bool would_pass_through(const struct switch_port *egress, picos now)
{
    return port_is_clear(&egress->port, now) && USUALLY(!egress->credits) &&
           USUALLY(!egress->node->settings->latency);
}

OUT_OF_LINE HOT_PATH static void admit(struct switch_port *ingress, struct switch_port *egress,
                                       struct frame *frame, int64_t charge, picos now)
{
    bool admitted = ingress->lossless & 1U << frame->priority
                        ? admit_lossless(ingress, frame, charge, now)
                        : admit_lossy(ingress, egress, frame, charge, now);
    if (RARELY(!admitted)) {
        frame_free(&ingress->node->shard->pool, frame);
    } else if (RARELY(would_pass_through(egress, now))) {
        release_cells(ingress->node, frame, charge, now);
        pass_through(egress, frame, charge, now);
    } else {
        forward(egress, frame, charge, now);
    }
}

/* To admit it and release it again would leave the books as they are. */
static inline bool leaves_no_trace(const struct switch_port *ingress, unsigned priority,
                                   int64_t charge)
{
    unsigned at_ease = ingress->lossless & ~(ingress->pausing | ingress->credited);
    return (at_ease >> priority & 1) &&
           buffer_would_not_notice(&ingress->node->buffer, &ingress->groups[priority], charge);
}

static inline void pass_on(struct switch_port *ingress, struct switch_port *egress,
                           struct frame *frame, picos now)
{
    int64_t charge = buffer_charge(&ingress->node->buffer, frame->length);
    if (would_pass_through(egress, now) &&
        USUALLY(leaves_no_trace(ingress, frame->priority, charge)))
        pass_through(egress, frame, charge, now);
    else
        admit(ingress, egress, frame, charge, now);
}

/* False if that was the end of the frame's way. */
OUT_OF_LINE static bool screen_arrival(struct switch_port *ingress, struct frame *frame, picos now)
{
    struct switch_node *node = ingress->node;
    if (frame->flags & FRAME_OF_TREE)
        node->intercept(ingress, frame, now);
    else if (node->routes.most_switches && !switch_extend_trail(ingress, frame))
        drop_frame(&ingress->port.refused, DROP_LOOP_GUARD, &node->shard->pool, frame, now);
    else if (ingress->stormed && watchdog_drops_arrival(ingress, frame, now))
        frame_free(&node->shard->pool, frame);
    else if (frame->destination == EVERY_HOST)
        flood(ingress, frame, NULL, buffer_charge(&node->buffer, frame->length), now);
    else
        return true;
    return false;
}

OUT_OF_LINE static bool screen_departure(struct switch_port *ingress, struct switch_port *egress,
                                         struct frame *frame, picos now)
{
    struct frame_pool *pool = &ingress->node->shard->pool;
    if (!egress) {
        drop_frame(&ingress->port.refused, DROP_NO_ROUTE, pool, frame, now);
        return false;
    }
    if (egress->stormed && watchdog_drops_departure(egress, frame, now)) {
        frame_free(pool, frame);
        return false;
    }
    if (egress->trims)
        trim_if_full(ingress, egress, frame);
    return true;
}

static inline void receive(struct port *port, struct frame *frame, picos now)
{
    struct switch_port *ingress = CONTAINER_OF(port, struct switch_port, port);
    struct switch_node *node = ingress->node;
    if (RARELY(frame->length > ingress->longest_frame) &&
        frame_body_bytes(frame) > ingress->longest_frame) {
        drop_frame(&port->refused, DROP_OVERSIZE, &node->shard->pool, frame, now);
        return;
    }
    frame->priority = classify(&ingress->settings->classes, &frame->headers);
    frame->in_port = ingress->index;
    if (RARELY((frame->flags & FRAME_OF_TREE) || node->routes.most_switches || ingress->stormed ||
               frame->destination == EVERY_HOST) &&
        !screen_arrival(ingress, frame, now))
        return;
    struct switch_port *egress = switch_route(node, frame, now);
    if (RARELY(!egress || egress->stormed || egress->trims) &&
        !screen_departure(ingress, egress, frame, now))
        return;
    pass_on(ingress, egress, frame, now);
}

HOT_PATH static void arrive(struct event *event, picos now)
{
    port_arrive(event, now, receive);
}

/* True once no copy of the frame is left in the switch. */
static inline bool was_last_copy(struct switch_node *node, const struct frame *frame)
{
    if (frame->destination != EVERY_HOST)
        return true;
    if (--frame->tally->copies)
        return false;
    frame_free(&node->shard->pool, frame->tally);
    return true;
}

static struct frame *mark(struct switch_port *egress, struct frame *frame, picos now)
{
    struct frame_pool *pool = &egress->node->shard->pool;
    if (!frame_mark_ce(pool, frame)) {
        drop_frame(&egress->port.link.drops, DROP_NO_MEMORY, pool, frame, now);
        return NULL;
    }
    egress->queues[frame->priority].marks++;
    return frame;
}

OUT_OF_LINE static struct frame *discard(struct switch_port *egress, struct frame *frame, picos now)
{
    if (egress->port.traced & 1U << frame->priority)
        pause_trace_note(&egress->port, frame, now);
    if (egress->credits)
        voq_flushed(egress, frame);
    frame_free(&egress->node->shard->pool, frame);
    return NULL;
}

/* A deep queue has pushed it out of the cache, and it may have to be marked. */
static inline void prepare_for(const struct frame *next)
{
    frame_prefetch_in_turn(next);
    if (next->handle) {
        __builtin_prefetch(next->handle, 1);
        __builtin_prefetch(next->bytes, 1);
    }
}

static struct frame *dequeue(struct port *port, unsigned ready, picos now)
{
    struct switch_port *egress = CONTAINER_OF(port, struct switch_port, port);
    struct switch_node *node = egress->node;
    unsigned priority =
        RARELY(egress->has_deadlines)
            ? deadlines_pick(egress, ready, now)
            : scheduler_pick(&egress->schedule, &egress->round, egress->queues, ready);
    struct egress_queue *queue = &egress->queues[priority];
    struct frame *frame = frame_queue_pop(&queue->frames);
    int64_t charge = buffer_charge(&node->buffer, frame->length);

    if (queue->frames.head)
        prepare_for(queue->frames.head);
    else
        port->waiting &= ~(1U << priority);
    queue->bytes -= charge;
    queue->admitted -= charge;
    gauge_add(&port->queued, -charge, now);
    if (RARELY(port->queued.level <= egress->bursts.fall))
        bursts_note_fall(egress, now);
    if (was_last_copy(node, frame))
        release_cells(node, frame, charge, now);
    if (RARELY(egress->stormed) && watchdog_drops_departure(egress, frame, now))
        return discard(egress, frame, now);
    count_sent(queue, frame);

    if (RARELY(egress->credits))
        voq_sent(egress, frame, now);
    if (RARELY(frame->trailer))
        switch_stamp(egress, frame, now);
    if (!egress->credits && switch_would_mark(egress, frame, queue->bytes))
        return mark(egress, frame, now);
    return frame;
}

HOT_PATH static void serve(struct event *event, picos now)
{
    port_serve(event, now, dequeue);
}

static int64_t backlog(const struct port *port, unsigned priority)
{
    return CONTAINER_OF(port, struct switch_port, port)->queues[priority].bytes;
}

void switch_visit_queue(const struct switch_port *egress, unsigned priority,
                        void (*visit)(void *context, const struct frame *frame), void *context)
{
    for (const struct frame *frame = egress->queues[priority].frames.head; frame;
         frame = frame->next)
        visit(context, frame);
    if (egress->credits)
        voq_visit(egress, priority, visit, context);
}

static void take_settings(struct switch_port *port)
{
    const struct ecn_settings *ecn = &port->settings->ecn;
    uint8_t under_red = ecn->enabled ? (uint8_t)ecn->priorities : 0;
    bool drops = ecn->action == RED_DROPS;
    port->lossless = (uint8_t)lossless_priorities(port->settings);
    port->credited = port->settings->pfc.mode == CONTROL_BY_CREDITS ? port->lossless : 0;
    port->trims = port->settings->trim.enabled;
    port->orders = port->settings->scheduler.order == ORDER_BY_DEADLINE;
    port->marked = drops ? 0 : under_red;
    port->dropped_if_ect = drops ? under_red : 0;
    port->dropped_if_not_ect = drops || ecn->non_ect == NON_ECT_DROPPED ? under_red : 0;
    port->red = red_from(ecn);
    port->schedule = schedule_from(port->settings);
}

void switch_take_settings(struct switch_node *node)
{
    node->lossless = 0;
    for (uint32_t i = 0; i < node->port_count; i++) {
        take_settings(&node->ports[i]);
        node->lossless |= node->ports[i].lossless;
    }
}

static void init_port(struct switch_node *node, uint32_t index, struct home home)
{
    static const struct port_owner owner = {
        .receive = receive, .next = dequeue, .backlog = backlog, .arrive = arrive, .serve = serve};
    struct switch_port *port = &node->ports[index];
    port_init(&port->port, &owner, home);
    port->port.mac = SWITCH_MAC_PREFIX | (uint64_t)node->index << 16 | index;
    port->node = node;
    port->index = (uint16_t)index;
}

void switch_init(struct switch_node *node, const struct switch_settings *settings, struct home home,
                 uint32_t index, struct switch_port *ports, uint32_t port_count)
{
    *node = (struct switch_node){
        .settings = settings,
        .shard = home.shard,
        .index = index,
        .ports = ports,
        .port_count = port_count,
        .random = random_stream(home.events->seed, RANDOM_FOR_SWITCH, index),
    };
    node->hash_seed = random_next(&node->random);
    delay_line_init(&node->pipeline, home.events, enqueue, node);
    for (uint32_t i = 0; i < port_count; i++)
        init_port(node, i, home);
    switch_take_settings(node);
    pfc_init(node);
}
