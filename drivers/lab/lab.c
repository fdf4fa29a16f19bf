#include "lab/lab.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "core/warning.h"
#include "host/processes.h"
#include "lab/live_capture.h"
#include "lab/prometheus.h"
#include "lab/requests.h"
#include "lab/tenants.h"
#include "telemetry/fields.h"
#include "verbs/event_pipe.h"
#include "verbs/server.h"

/* Wall time between looks at the sockets, each of which is a system call. */
enum {
    NANOSECONDS_WITH_SITES = 20000,
    NANOSECONDS_WITHOUT = 10000000,
};

enum {
    LINGER_MILLISECONDS = 5,
    GRACE_NANOSECONDS = 2000000000, /* between SIGTERM and SIGKILL */
};

static int open_control(struct lab *lab, struct problem *problem)
{
    int listener =
        runtime_claim(&lab->runtime, lab->options.name, lab->options.is_detached, problem);
    if (listener < 0)
        return -1;
    int theirs;
    if (!control_open(&lab->control, &lab->watcher, listener, requests_answer) ||
        (lab->lifeline = event_pipe_open(&theirs)) < 0)
        return FAIL(problem, "cannot serve a socket (%s); raise `ulimit -Hn`", strerror(errno));
    close(theirs);
    setenv(NAME_VARIABLE, lab->runtime.name, 1);
    return 0;
}

bool lab_init(struct lab *lab, struct fabric *fabric, struct lab_options options)
{
    *lab = (struct lab){fabric,
                        options,
                        {epoll_create1(EPOLL_CLOEXEC)},
                        .verbs = {fabric, &lab->watcher},
                        .sites.verbs = &lab->verbs,
                        .commands = {fabric, &lab->watcher, &lab->sites, lab->runtime.name,
                                     options.warnings, options.is_detached || options.has_program},
                        .lifeline = -1};
    return commands_prepare(&lab->commands) && board_open(&lab->board, &lab->watcher, fabric);
}

int lab_open(struct lab *lab, struct fabric *fabric, struct lab_options options,
             struct problem *problem)
{
    if (!lab_init(lab, fabric, options))
        return FAIL_NO_MEMORY(problem);
    bool needs_sites = sites_are_required(fabric->scenario);
    allow_all_descriptors();
    if (open_control(lab, &lab->lack)) {
        if (needs_sites || options.name || options.is_detached)
            return FAIL(problem, "%s", lab->lack.text);
        warn_about(options.warnings, "no_control_socket", "run", "%s", lab->lack.text);
    } else if (sites_open(&lab->sites, &lab->verbs, &lab->runtime, &lab->lack)) {
        if (needs_sites)
            return FAIL(problem, "%s", lab->lack.text);
        verbs_release(&lab->verbs, 0);
        sites_close(&lab->sites);
    }
    return 0;
}

int lab_serve_metrics(struct lab *lab, const char *address, struct problem *problem)
{
    lab->metrics = prometheus_serve(address, &lab->board, problem);
    return lab->metrics ? 0 : -1;
}

void lab_start(struct lab *lab, struct wall_clock clock)
{
    lab->verbs.clock = clock;
    lab->real_start =
        clock_nanoseconds(CLOCK_REALTIME) - (clock_nanoseconds(CLOCK_MONOTONIC) - clock.start);
}

/* Sockets first, so that work posted before a command is under way when that is carried out. */
void lab_look(struct lab *lab, picos now, picos model_time)
{
    if (now >= lab->next_look) {
        watcher_gather(&lab->watcher);
        lab->next_look = now + wall_clock_span(&lab->verbs.clock, lab->sites.uplink_count
                                                                      ? NANOSECONDS_WITH_SITES
                                                                      : NANOSECONDS_WITHOUT);
        /* A command often follows the one before it. */
        if (lab->watcher.count)
            lab->next_look = now;
    }
    verbs_answer_doorbells(&lab->verbs, model_time);
}

void lab_do_chores(struct lab *lab, picos model_time)
{
    verbs_do_chores(&lab->verbs, model_time);
    sites_count_losses(&lab->sites);
    starvation_review(&lab->starvation, &lab->verbs);
    commands_review(&lab->commands, model_time);
    live_capture_flush(lab);
    if (lab->options.capture)
        capture_flush(lab->options.capture);
}

bool lab_may_sleep(struct lab *lab)
{
    lab->next_look = 0;
    return verbs_may_sleep(&lab->verbs);
}

void lab_linger(void *context)
{
    struct lab *lab = context;
    int64_t end = clock_nanoseconds(CLOCK_MONOTONIC) + LINGER_MILLISECONDS * INT64_C(1000000);
    do {
        poll(&(struct pollfd){lab->watcher.descriptor, POLLIN}, 1, LINGER_MILLISECONDS);
        watcher_gather(&lab->watcher);
        lab_serve(lab, lab->fabric->course.time);
    } while (clock_nanoseconds(CLOCK_MONOTONIC) < end);
}

/* A program that tidies up on SIGTERM needs its device to answer, and its output to be read. */
static void end_programs(struct lab *lab)
{
    int64_t deadline = clock_nanoseconds(CLOCK_MONOTONIC) + GRACE_NANOSECONDS;
    commands_stop(&lab->commands);
    tenants_signal(&lab->sites, SIGTERM);
    while ((commands_still_speak(&lab->commands) || tenants_signal(&lab->sites, 0)) &&
           clock_nanoseconds(CLOCK_MONOTONIC) < deadline)
        lab_linger(lab);
    tenants_signal(&lab->sites, SIGKILL);
    commands_kill(&lab->commands);
}

void lab_stop(struct lab *lab)
{
    sites_count_losses(&lab->sites);
    end_programs(lab);
    live_capture_end_with_run(lab);
    for (uint32_t i = 0; i < lab->sites.uplink_count; i++) {
        const struct device *device = &lab->sites.uplinks[i].device;
        if (device->overruns)
            warn_about(lab->options.warnings, "completion_queue_overrun",
                       lab->fabric->scenario->hosts[device->host].name,
                       "a program let a completion queue overflow, and got no more from it; give "
                       "the queue room for all the work that can be under way");
    }
}

void lab_report_holdings(const struct lab *lab, json_t *status)
{
    const struct fabric *fabric = lab->fabric;
    struct mallinfo2 heap = mallinfo2();
    uint64_t frames = 0;
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        frames += frame_pool_in_use(&fabric->shards[i].pool);
    set_count(status, "frames_held", frames);
    if (lab->count_packet_buffers)
        set_count(status, "packet_buffers_held",
                  lab->count_packet_buffers(fabric->shards[0].pool.store));
    set_count(status, "heap_bytes", heap.uordblks + heap.hblkhd);
}

bool lab_report(const struct lab *lab, json_t *result)
{
    json_object_set_new(result, "commands", commands_report(&lab->commands));
    if (lab->changes) {
        json_object_set(result, "changes", lab->changes);
        json_object_set_new(result, "change_count", json_integer((json_int_t)lab->change_count));
    }
    return commands_have_failed(&lab->commands);
}

void lab_close(struct lab *lab, const json_t *result)
{
    if (!lab->fabric)
        return;
    board_close(&lab->board);
    page_server_close(lab->metrics);
    json_decref(lab->changes);
    commands_release(&lab->commands);
    verbs_release(&lab->verbs, lab->fabric->course.time);
    sites_close(&lab->sites);
    runtime_begin_release(&lab->runtime);
    bool is_taken = control_close(&lab->control, result);
    runtime_release(&lab->runtime, is_taken ? NULL : result);
    enclosures_close(&(struct enclosures){{lab->lifeline, lab->watcher.descriptor}, 2});
    lab->fabric = NULL;
}
