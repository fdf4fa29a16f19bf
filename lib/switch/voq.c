#include "switch/voq.h"

enum {
    BUCKETS_PER_PORT = 8,
    QUEUES_AT_A_TIME = 64,
};

/* It exists only while it has frames, since a switch could have eight for every two ports. */
struct voq {
    uint64_t key;
    struct voq *next_in_bucket; /* or among the spares */
    struct voq *next_in_turn;
    struct frame_queue frames; /* those whose requests have arrived */
    int64_t bytes;             /* as charged, of the others too */
    int64_t balance;           /* of credit, in wire bytes */
};

struct voq_table {
    struct voq **buckets, *spares;
    uint64_t mask;
};

/* One priority of an egress port. */
struct credit_class {
    struct voq *first, *last; /* those that have asked, in turn */
    int64_t unsent;           /* wire bytes granted */
};

struct credit_scheduler {
    struct switch_port *egress;
    const struct voq_settings *settings;
    struct voq_table *table;
    int64_t window;
    struct frame_queue requested, granted; /* each frame until its `time` */
    struct event event;
    picos due;
    struct credit_class classes[PRIORITIES];
};

static uint64_t key_of(const struct credit_scheduler *credits, const struct frame *frame)
{
    uint64_t ingress = frame->in_port / (uint32_t)credits->settings->ports_per_ingress;
    return (ingress << 16 | credits->egress->index) * PRIORITIES + frame->priority;
}

static struct voq **bucket_of(const struct voq_table *table, uint64_t key)
{
    return &table->buckets[(key * 0x9e3779b97f4a7c15ULL >> 32) & table->mask];
}

/* Where the queue is, or would be put. */
static struct voq **slot_of(const struct voq_table *table, uint64_t key)
{
    struct voq **slot = bucket_of(table, key);
    while (*slot && (*slot)->key != key)
        slot = &(*slot)->next_in_bucket;
    return slot;
}

static void keep_as_spare(struct voq_table *table, struct voq *voq)
{
    voq->next_in_bucket = table->spares;
    table->spares = voq;
}

/* NULL when memory is short. */
static struct voq *open_queue(struct credit_scheduler *credits, uint64_t key)
{
    struct voq_table *table = credits->table;
    struct voq **slot = slot_of(table, key);
    if (*slot)
        return *slot;
    if (!table->spares) {
        struct arena *arena = &credits->egress->node->shard->pool.arena;
        struct voq *more = ARENA_ARRAY(arena, struct voq, QUEUES_AT_A_TIME);
        if (!more)
            return NULL;
        for (unsigned i = 0; i < QUEUES_AT_A_TIME; i++)
            keep_as_spare(table, &more[i]);
    }
    struct voq *voq = *slot = table->spares;
    table->spares = voq->next_in_bucket;
    *voq = (struct voq){.key = key};
    return voq;
}

static void close_if_empty(struct voq_table *table, struct voq *voq)
{
    if (voq->bytes)
        return;
    *slot_of(table, voq->key) = voq->next_in_bucket;
    keep_as_spare(table, voq);
}

static int64_t charge_of(const struct credit_scheduler *credits, const struct frame *frame)
{
    return buffer_charge(&credits->egress->node->buffer, frame->length);
}

static void join_turn(struct credit_class *class, struct voq *voq)
{
    voq->next_in_turn = NULL;
    *(class->first ? &class->last->next_in_turn : &class->first) = voq;
    class->last = voq;
}

static void hear_request(struct credit_scheduler *credits, struct frame *frame)
{
    uint64_t key = key_of(credits, frame);
    struct voq *voq = *bucket_of(credits->table, key);
    while (voq->key != key) /* the frame keeps it open */
        voq = voq->next_in_bucket;
    if (!voq->frames.head) {
        voq->balance = 0; /* an idle queue saves nothing up */
        join_turn(&credits->classes[frame->priority], voq);
    }
    frame_queue_push(&voq->frames, frame);
}

static void send_across(struct credit_scheduler *credits, struct frame *frame, picos now)
{
    credits->classes[frame->priority].unsent += wire_bytes(frame->length);
    frame->time = now + credits->settings->grant_latency;
    frame_queue_push(&credits->granted, frame);
}

static void leave_queue(struct credit_scheduler *credits, struct voq *voq, picos now)
{
    struct switch_port *egress = credits->egress;
    struct frame *frame = frame_queue_pop(&voq->frames);
    voq->balance -= wire_bytes(frame->length);
    voq->bytes -= charge_of(credits, frame);
    if (switch_would_mark(egress, frame, voq->bytes) &&
        frame_mark_ce(&egress->node->shard->pool, frame))
        egress->queues[frame->priority].marks++;
    send_across(credits, frame, now);
}

static void grant(struct credit_scheduler *credits, struct credit_class *class, picos now)
{
    while (class->first && class->unsent < credits->window) {
        struct voq *voq = class->first;
        class->first = voq->next_in_turn;
        voq->balance += credits->settings->credit;
        while (voq->frames.head && wire_bytes(voq->frames.head->length) <= voq->balance)
            leave_queue(credits, voq, now);
        if (voq->frames.head)
            join_turn(class, voq);
        else
            close_if_empty(credits->table, voq);
    }
}

static picos first_due(const struct frame_queue *frames)
{
    return frames->head ? frames->head->time : NEVER;
}

static void wake_in_time(struct credit_scheduler *credits)
{
    picos due = MIN(first_due(&credits->requested), first_due(&credits->granted));
    if (due < credits->due)
        event_arm(&credits->event, credits->due = due);
}

static void wake(struct event *event, picos now)
{
    struct credit_scheduler *credits = CONTAINER_OF(event, struct credit_scheduler, event);
    struct switch_port *egress = credits->egress;
    credits->due = NEVER;
    while (first_due(&credits->requested) <= now) {
        struct frame *frame = frame_queue_pop(&credits->requested);
        struct credit_class *class = &credits->classes[frame->priority];
        hear_request(credits, frame);
        grant(credits, class, now);
    }
    bool has_arrivals = first_due(&credits->granted) <= now;
    while (first_due(&credits->granted) <= now) {
        struct frame *frame = frame_queue_pop(&credits->granted);
        frame_queue_push(&egress->queues[frame->priority].frames, frame);
        egress->port.waiting |= 1U << frame->priority;
    }
    wake_in_time(credits);
    if (has_arrivals)
        port_kick(&egress->port, now);
}

OUT_OF_LINE void voq_enqueue(struct switch_port *egress, struct frame *frame, picos now)
{
    struct credit_scheduler *credits = egress->credits;
    struct voq *voq = open_queue(credits, key_of(credits, frame));
    if (voq) {
        voq->bytes += charge_of(credits, frame);
        frame->time = now + credits->settings->request_latency;
        frame_queue_push(&credits->requested, frame);
    } else {
        send_across(credits, frame, now);
    }
    wake_in_time(credits);
}

OUT_OF_LINE void voq_sent(struct switch_port *egress, const struct frame *frame, picos now)
{
    struct credit_scheduler *credits = egress->credits;
    struct credit_class *class = &credits->classes[frame->priority];
    class->unsent -= wire_bytes(frame->length);
    grant(credits, class, now);
    wake_in_time(credits);
}

OUT_OF_LINE int64_t voq_depth(const struct switch_port *egress, const struct frame *frame)
{
    const struct voq *voq = *slot_of(egress->credits->table, key_of(egress->credits, frame));
    return voq ? voq->bytes : 0;
}

static void move_priority(struct frame_queue *from, struct frame_queue *to, unsigned priority)
{
    struct frame_queue all = *from;
    *from = (struct frame_queue){0};
    while (all.head) {
        struct frame *frame = frame_queue_pop(&all);
        frame_queue_push(frame->priority == priority ? to : from, frame);
    }
}

/* Moves all of a priority's frames to `frames`, as if they had been granted. */
static void recall(struct credit_scheduler *credits, unsigned priority, struct frame_queue *frames)
{
    struct credit_class *class = &credits->classes[priority];
    struct frame_queue unheard = {0};
    move_priority(&credits->granted, frames, priority);
    move_priority(&credits->requested, &unheard, priority);
    while (unheard.head)
        hear_request(credits, frame_queue_pop(&unheard));
    for (struct voq *voq = class->first; voq; voq = voq->next_in_turn) {
        move_priority(&voq->frames, frames, priority);
        voq->bytes = 0;
        close_if_empty(credits->table, voq);
    }
    *class = (struct credit_class){0};
    for (const struct frame *frame = frames->head; frame; frame = frame->next)
        class->unsent += wire_bytes(frame->length);
}

void voq_flushed(struct switch_port *egress, const struct frame *frame)
{
    struct frame_queue *frames = &egress->queues[frame->priority].frames;
    egress->credits->classes[frame->priority].unsent -= wire_bytes(frame->length);
    if (frames->head)
        return;
    recall(egress->credits, frame->priority, frames);
    if (frames->head)
        egress->port.waiting |= 1U << frame->priority;
}

static void visit_in(const struct frame_queue *frames, unsigned priority,
                     void (*visit)(void *context, const struct frame *frame), void *context)
{
    for (const struct frame *frame = frames->head; frame; frame = frame->next)
        if (frame->priority == priority)
            visit(context, frame);
}

void voq_visit(const struct switch_port *egress, unsigned priority,
               void (*visit)(void *context, const struct frame *frame), void *context)
{
    const struct credit_scheduler *credits = egress->credits;
    visit_in(&credits->granted, priority, visit, context);
    for (const struct voq *voq = credits->classes[priority].first; voq; voq = voq->next_in_turn)
        visit_in(&voq->frames, priority, visit, context);
    visit_in(&credits->requested, priority, visit, context);
}

int64_t voq_window_needed(const struct switch_settings *settings, int64_t rate)
{
    return bytes_in_time(settings->voq.grant_latency, rate) +
           wire_bytes((uint32_t)settings->max_frame);
}

bool voq_init(struct switch_node *node, struct arena *arena)
{
    const struct switch_settings *settings = node->settings;
    if (!settings->voq.enabled)
        return true;
    uint64_t buckets = BUCKETS_PER_PORT;
    while (buckets < (uint64_t)BUCKETS_PER_PORT * node->port_count)
        buckets *= 2;
    struct voq_table *table = ARENA_ARRAY(arena, struct voq_table, 1);
    struct credit_scheduler *credits =
        ARENA_ARRAY(arena, struct credit_scheduler, node->port_count);
    if (!table || !credits || !(table->buckets = ARENA_ARRAY(arena, struct voq *, buckets)))
        return false;
    table->mask = buckets - 1;
    for (uint32_t i = 0; i < node->port_count; i++) {
        struct switch_port *egress = &node->ports[i];
        /* One frame more, so that a backlog never looks idle to the port's weighted round. */
        int64_t automatic = voq_window_needed(settings, egress->port.rate) +
                            wire_bytes((uint32_t)settings->max_frame);
        credits[i] = (struct credit_scheduler){
            .egress = egress,
            .settings = &settings->voq,
            .table = table,
            .window = settings->voq.window == AUTOMATIC ? automatic : settings->voq.window,
            .due = NEVER,
        };
        event_init(&credits[i].event, port_events(&node->ports[i].port), wake);
        egress->credits = &credits[i];
    }
    return true;
}
