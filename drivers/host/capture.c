#include "host/capture.h"

#include <errno.h>
#include <string.h>

#include "core/warning.h"
#include "fabric/placement.h"
#include "fabric/run_ahead.h"
#include "host/pcapng.h"

enum {
    FEWEST_SETTLED = 32
};

/* One end of a link. Only that end's worker calls it. */
struct capture_end {
    struct drop_watcher watcher;
    struct capture_point *point;
    const struct event_queue *events;
    uint64_t order;
};

struct capture_point {
    struct link_watcher watcher;
    struct capture_end sender, receiver;
    struct capture *capture;
    uint32_t direction, interface;
    bool is_recorded;
    picos slack; /* by which faults can make a frame late */
    TAILQ_HEAD(captured_frames, captured_frame) sent;
};

static int earliest_first(const void *left, const void *right)
{
    const struct captured_frame *a = *(struct captured_frame *const *)left;
    const struct captured_frame *b = *(struct captured_frame *const *)right;
    ORDER_BY(a->time, b->time);
    ORDER_BY(a->interface, b->interface);
    ORDER_BY(a->order, b->order);
    return 0;
}

static void settle(struct capture *capture, picos before)
{
    struct captured_frame **waiting = capture->waiting.items;
    size_t done = 0;
    list_sort(&capture->waiting, sizeof(struct captured_frame *), earliest_first);
    for (; done < capture->waiting.count && waiting[done]->time < before; done++) {
        if (waiting[done]->was_sent)
            TAILQ_REMOVE(&capture->interfaces[waiting[done]->interface]->sent, waiting[done],
                         of_link);
        capture_file_put(&capture->out, waiting[done]);
    }
    capture->waiting.count -= done;
    if (done)
        memmove(waiting, waiting + done, capture->waiting.count * sizeof(struct captured_frame *));
    capture->settle_at = 2 * capture->waiting.count + FEWEST_SETTLED;
}

static uint32_t psn_of(const struct frame *frame)
{
    return frame->headers.layers & LAYER_ROCE ? frame->headers.roce.psn : 0;
}

/* It `was_sent` unless there is a `loss`. */
static void record(struct capture_end *end, const struct frame *frame, picos now,
                   const enum drop_reason *loss)
{
    struct capture_point *point = end->point;
    struct capture *capture = point->capture;
    uint8_t scratch[FRAME_MAX_BYTES];
    const uint8_t *bytes = capture->out.is_complete ? NULL : frame_read(frame, scratch);
    if (!bytes || !frame_filter_takes(&capture->filter, bytes, frame->length))
        return;
    struct captured_frame *copy = malloc(sizeof(*copy) + frame->length);
    if (copy) {
        *copy =
            (struct captured_frame){.time = now,
                                    .arrival = frame->time,
                                    .order = end->order += 2,
                                    .key = loss ? (struct traffic_key){0} : traffic_key_of(frame),
                                    .psn = loss ? 0 : psn_of(frame),
                                    .interface = point->interface,
                                    .length = frame->length,
                                    .is_lost = loss != NULL,
                                    .was_sent = !loss,
                                    .reason = loss ? *loss : 0,
                                    .lost_at = point->direction};
        memcpy(copy->bytes, bytes, frame->length);
    }
    pthread_mutex_lock(&capture->lock);
    if (capture->waiting.count >= capture->settle_at)
        settle(capture, end->events->now - capture->wait);
    struct captured_frame **place =
        copy ? list_extend(&capture->waiting, sizeof(struct captured_frame *)) : NULL;
    if (place)
        *place = copy;
    else
        free(copy);
    if (place && !loss)
        TAILQ_INSERT_TAIL(&point->sent, copy, of_link);
    capture->waiting.is_short |= !place;
    pthread_mutex_unlock(&capture->lock);
}

static void see_frame(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    record(&CONTAINER_OF(watcher, struct capture_point, watcher)->sender, frame, now, NULL);
}

/* Comments on the frame's record on a link, if it was due at the far end at about `arrival`. */
static bool note_loss(struct capture_point *point, const struct frame *frame, picos arrival,
                      enum drop_reason reason, uint32_t lost_at)
{
    struct traffic_key key = traffic_key_of(frame);
    struct captured_frame *sent;
    pthread_mutex_lock(&point->capture->lock);
    TAILQ_FOREACH_REVERSE(sent, &point->sent, captured_frames, of_link)
    {
        if (sent->arrival < arrival - point->slack ||
            (sent->arrival <= arrival && !sent->is_lost && sent->psn == psn_of(frame) &&
             traffic_keys_match(&sent->key, &key)))
            break;
    }
    bool is_found = sent && sent->arrival >= arrival - point->slack;
    if (is_found) {
        sent->is_lost = true;
        sent->reason = reason;
        sent->lost_at = lost_at;
    }
    pthread_mutex_unlock(&point->capture->lock);
    return is_found;
}

static bool note_senders_loss(struct capture_point *point, const struct frame *frame,
                              enum drop_reason reason, picos now)
{
    const struct switch_port *egress = fabric_switch_port(point->capture->fabric, point->direction);
    if (reason == DROP_INJECTED || reason == DROP_LINK_DOWN)
        return note_loss(point, frame, frame->time, reason, point->direction);
    if (!egress)
        return false;
    uint32_t came_by = egress->node->ports[frame->in_port].port.direction ^ 1;
    return note_loss(&point->capture->points[came_by], frame, now, reason, point->direction);
}

static void see_loss(struct drop_watcher *watcher, const struct frame *frame,
                     enum drop_reason reason, picos now)
{
    struct capture_end *end = CONTAINER_OF(watcher, struct capture_end, watcher);
    struct capture_point *point = end->point;
    if (reason == DROP_NO_MEMORY) /* it may be only half made */
        return;
    bool is_noted = end == &point->sender ? note_senders_loss(point, frame, reason, now)
                                          : note_loss(point, frame, now, reason, point->direction);
    /* Any other capture holds just what crossed its links. */
    if (!is_noted && point->is_recorded && point->capture->out.ring_size)
        record(end, frame, now, &reason);
}

static void record_direction(struct capture *capture, uint32_t direction)
{
    struct capture_point *point = &capture->points[direction];
    if (point->is_recorded)
        return;
    point->is_recorded = true;
    point->interface = capture->interface_count++;
    capture->interfaces[point->interface] = point;
}

int capture_prepare(struct capture *capture, struct fabric *fabric, const struct capture_plan *plan,
                    struct problem *problem)
{
    uint32_t all = scenario_directions(fabric->scenario);
    *capture = (struct capture){.fabric = fabric,
                                .points = calloc(all, sizeof(*capture->points)),
                                .interfaces = calloc(all, sizeof(struct capture_point *)),
                                .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!capture->points || !capture->interfaces ||
        !capture_file_init(&capture->out, fabric->scenario, (uint64_t)plan->ring))
        return FAIL_NO_MEMORY(problem);
    for (uint32_t direction = 0; !plan->link_count && direction < all; direction++)
        record_direction(capture, direction);
    for (size_t i = 0; i < plan->link_count; i++) {
        uint32_t directions[2];
        int count = scenario_find_directions(fabric->scenario, plan->links[i], directions, problem);
        if (count < 0)
            return FAIL_AT(problem, "--capture-link");
        for (int k = 0; k < count; k++)
            record_direction(capture, directions[k]);
    }
    if (plan->filter && frame_filter_compile(&capture->filter, plan->filter, problem))
        return FAIL_AT(problem, "--capture-filter");
    return 0;
}

int capture_use_file(struct capture *capture, struct output *file, bool must_not_wait,
                     struct problem *problem)
{
    struct capture_file *out = &capture->out;
    out->file = file;
    if (must_not_wait && !spool_open(&out->spool, fileno(file->draft.stream)))
        return FAIL(problem, "cannot start a thread (%s); raise `ulimit -u`", strerror(errno));
    out->stream = must_not_wait ? out->spool.stream : file->draft.stream;
    return 0;
}

static void watch(struct capture *capture, uint32_t direction)
{
    struct fabric *fabric = capture->fabric;
    struct capture_point *point = &capture->points[direction];
    struct link *link = &fabric->senders[direction]->link;
    picos longest = time_of_bytes(wire_bytes(fabric->commons.max_frame),
                                  MIN(link->rate, link_slowest_rate(link)));
    point->watcher.see = see_frame;
    point->sender = (struct capture_end){{see_loss}, point, &link->shard->events, 0};
    point->receiver = (struct capture_end){{see_loss}, point, &link->far_shard->events, 1};
    point->capture = capture;
    point->direction = direction;
    point->slack = link->faults ? fabric_fault_delay(fabric, direction) + longest : 0;
    TAILQ_INIT(&point->sent);
    SLIST_INSERT_HEAD(&link->drops.watchers, &point->sender.watcher, peers);
    SLIST_INSERT_HEAD(&fabric->senders[direction ^ 1]->refused.watchers, &point->receiver.watcher,
                      peers);
    if (!point->is_recorded)
        return;
    SLIST_INSERT_HEAD(&link->watchers, &point->watcher, peers);
    capture->wait = MAX(capture->wait, link->delay + 2 * longest + point->slack);
    run_ahead_end(fabric, direction);
}

void capture_start(struct capture *capture)
{
    const struct scenario *scenario = capture->fabric->scenario;
    for (uint32_t direction = 0; direction < scenario_directions(scenario); direction++)
        watch(capture, direction);
    capture->wait = time_after(placement_window(capture->fabric), capture->wait);
    capture->is_running = true;
    pcapng_write_section(capture->out.stream);
    for (uint32_t i = 0; i < capture->interface_count; i++) {
        uint32_t direction = capture->interfaces[i]->direction;
        pcapng_write_interface(capture->out.stream,
                               scenario_direction_name(scenario, direction).text,
                               (uint64_t)scenario->cables[direction / 2].rate);
    }
}

void capture_flush(struct capture *capture)
{
    if (!capture->is_running || !capture->out.spool.stream)
        return;
    settle(capture, capture->fabric->course.time - capture->wait);
    fflush(capture->out.stream);
}

void capture_stop(struct capture *capture)
{
    struct fabric *fabric = capture->fabric;
    for (uint32_t i = 0; capture->is_running && i < scenario_directions(fabric->scenario); i++) {
        struct capture_point *point = &capture->points[i];
        struct link *link = &fabric->senders[i]->link;
        SLIST_REMOVE(&link->drops.watchers, &point->sender.watcher, drop_watcher, peers);
        SLIST_REMOVE(&fabric->senders[i ^ 1]->refused.watchers, &point->receiver.watcher,
                     drop_watcher, peers);
        if (point->is_recorded)
            SLIST_REMOVE(&link->watchers, &point->watcher, link_watcher, peers);
    }
    capture->is_running = false;
}

static bool close_file(struct capture_file *out, json_t *warnings)
{
    if (out->spool.stream)
        out->file->error = spool_close(&out->spool);
    return outputs_close(&out->file, 1, warnings);
}

bool capture_close(struct capture *capture, json_t *warnings)
{
    struct capture_file *out = &capture->out;
    const char *path = out->file ? out->file->name : "";
    settle(capture, NEVER);
    if (out->ring_taken && !out->ring_end)
        warn_about(
            warnings, "capture_saw_no_drop", path,
            "no frame that it took was lost, so it holds the last ones; if any were dropped, "
            "widen its links or its filter");
    capture_file_finish(out);
    bool is_whole = close_file(out, warnings) && !capture->waiting.is_short && !out->missed;
    if (capture->waiting.is_short)
        warn_about(warnings, "capture_incomplete", path,
                   "memory ran out, and frames are missing; name fewer links with --capture-link");
    if (out->missed)
        warn_about(warnings, "capture_incomplete", path,
                   "%lu frames are missing, since they came faster than it was read or written; "
                   "name fewer links, or add a filter",
                   out->missed);
    frame_filter_release(&capture->filter);
    free(capture->waiting.items);
    free(capture->interfaces);
    free(capture->points);
    *capture = (struct capture){.out.written = out->written};
    return is_whole;
}
