#include "dpdk/worker.h"

#include <poll.h>
#include <sys/prctl.h>

#include "dpdk/intake.h"
#include "dpdk/interrupt_gate.h"
#include "fabric/agenda.h"
#include "fabric/awaited.h"
#include "fabric/course.h"
#include "host/progress.h"
#include "host/signals.h"

/* Spans of wall time, in nanoseconds. */
enum {
    CHORE_INTERVAL = 10000000,
    STUCK_FRAME_PATIENCE = 250000000,
    DRAIN_PATIENCE = 1000000000, /* after the program or the workload has ended */
    SPIN_BEFORE_SLEEP = 20000,
    /* For ports that cannot wake us: short naps while they are in use, longer ones after. */
    SHORT_NAP = 20000,
    LONG_NAP = 1000000,
    IN_USE_FOR = 100000000,
};

enum {
    EVENTS_PER_PORT = 4 * BURST, /* in one turn: more than a burst makes, so the model catches up */
    MOST_WATCHED = 1024,
};

struct worker {
    struct fabric *fabric;
    struct crew *crew;
    struct lab *lab;
    struct link_watch *links;
    struct program *program;
    bool has_end;        /* its workload or its captures have one */
    bool is_closed_off;  /* only the model can move it on */
    bool has_background; /* or commands, so it may never fall idle */
    struct wall_clock clock;
    struct intake intake;
    struct fidelity *fidelity;
    struct progress progress;
    picos next_chores, last_work, drain_deadline;
    struct pollfd watched[1 + MOST_WATCHED]; /* the lab, and then ports */
    nfds_t watched_ports;
};

static picos span(const struct worker *worker, int64_t nanoseconds)
{
    return wall_clock_span(&worker->clock, nanoseconds);
}

static picos model_time(const struct worker *worker)
{
    return MAX(worker->fabric->course.time, worker->fabric->shards[0].events.now);
}

/* Returns how many events it handled. */
static unsigned advance(struct worker *worker, picos horizon)
{
    struct fabric *fabric = worker->fabric;
    unsigned budget = EVENTS_PER_PORT * (worker->intake.port_count + 1);
    unsigned handled = 0;
    picos until;
    do {
        until = MIN(horizon, course_milestone(fabric));
        handled += crew_run(worker->crew, until, budget - handled);
        /* With nothing outside to wait for, the run ends at its last event, however late we are. */
        if (handled >= budget || (worker->is_closed_off && course_is_idle(fabric)))
            break;
        course_reach(fabric, until);
    } while (until < horizon && fabric->course.status == RUN_GOING);
    handled += fabric->shards[0].events.batched;
    fabric->shards[0].events.batched = 0;
    return handled;
}

/* True if some port has refused frames, which still wait. */
static bool send_output(struct worker *worker, picos now)
{
    bool stuck = false;
    for (uint32_t i = 0; i < worker->intake.port_count; i++) {
        struct live_port *port = &worker->intake.ports[i];
        if (!port->outgoing_count)
            continue;
        unsigned retried = port->stuck;
        unsigned waiting = port->outgoing_count;
        picos oldest = port->deliveries[0].due;
        live_port_flush(port);
        if (retried)
            fidelity_note(worker->fidelity, oldest, now,
                          MIN(retried, waiting - port->outgoing_count));
        stuck |= port->stuck != 0;
    }
    return stuck;
}

static void maintain_ports(struct worker *worker, picos expiry)
{
    for (uint32_t i = 0; i < worker->intake.port_count; i++) {
        struct live_port *port = &worker->intake.ports[i];
        if (port->type->maintain)
            port->type->maintain(port);
        live_port_expire(port, expiry, DROP_PORT_FULL);
    }
    interrupt_gate_admit();
}

/* Its senders never stop, so the fabric has drained when only their frames are left in it. */
static bool only_background_is_left(const struct worker *worker)
{
    struct fabric *fabric = worker->fabric;
    for (uint32_t i = 0; i < worker->intake.port_count; i++)
        if (worker->intake.ports[i].outgoing_count)
            return false;
    if (!fabric->scenario->background.fan_in || (worker->has_end && !agenda_is_done(fabric)))
        return false;
    for (uint32_t i = 0; i < fabric->shard_count; i++)
        if (frame_pool_holds_bytes(&fabric->shards[i].pool))
            return false;
    return true;
}

static void do_chores(struct worker *worker, picos now)
{
    worker->next_chores = now + span(worker, CHORE_INTERVAL);
    maintain_ports(worker, worker->fabric->course.time - span(worker, STUCK_FRAME_PATIENCE));
    link_watch_review(worker->links, model_time(worker));
    lab_do_chores(worker->lab, model_time(worker));
    progress_show(&worker->progress, worker->fabric);
    if (worker->program && worker->drain_deadline != NEVER && only_background_is_left(worker))
        worker->drain_deadline = now;
    if (worker->program && worker->drain_deadline == NEVER && !program_is_running(worker->program))
        worker->drain_deadline = now + span(worker, DRAIN_PATIENCE);
}

/* A raw flow has ended when it is sent, though its frames are still on their way. */
static bool awaits_raw_frames(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->item_count; i++)
        if (scenario->items[i].kind == WORKLOAD_RAW && scenario->items[i].is_awaited)
            return true;
    return false;
}

/* With neither a program nor a workload to end with, a run goes on until it is stopped. */
static bool is_over(struct worker *worker, bool idle, picos now)
{
    struct fabric *fabric = worker->fabric;
    if (worker->program)
        return worker->drain_deadline != NEVER && (idle || now >= worker->drain_deadline);
    if (!worker->has_end)
        return false;
    if (idle)
        return !commands_are_busy(&worker->lab->commands) &&
               (!worker->intake.port_count || awaited_raw_flows_are_sent(fabric));
    if (worker->drain_deadline == NEVER && fabric->scenario->item_count &&
        (worker->has_background || !LIST_EMPTY(&worker->lab->verbs.contexts)) &&
        agenda_is_done(fabric))
        worker->drain_deadline =
            now + (awaits_raw_frames(fabric->scenario) ? span(worker, DRAIN_PATIENCE) : 0);
    return now >= worker->drain_deadline;
}

static void rest(struct worker *worker, picos now, bool stuck)
{
    picos quiet_for = now - worker->last_work;
    picos next = MIN(course_next_event(worker->fabric), worker->next_chores);
    picos nap = MIN(next, worker->fabric->scenario->stop) - now;
    if (MIN(quiet_for, nap) < span(worker, SPIN_BEFORE_SLEEP) || !lab_may_sleep(worker->lab))
        return;
    if (stuck || worker->watched_ports < worker->intake.port_count)
        nap = MIN(nap, span(worker, quiet_for < span(worker, IN_USE_FOR) ? SHORT_NAP : LONG_NAP));
    struct timespec timeout = {0, (long)((double)nap / worker->clock.picos_per_nanosecond)};
    ppoll(worker->watched, 1 + worker->watched_ports, &timeout, NULL);
}

/* One turn of the loop, from `now`. Returns the time at its end. */
static picos turn(struct worker *worker, picos now)
{
    struct fabric *fabric = worker->fabric;
    struct fidelity *fidelity = worker->fidelity;
    picos horizon = intake_poll(&worker->intake, now, model_time(worker));
    lab_look(worker->lab, now, model_time(worker));
    picos first_due = course_next_event(fabric);
    unsigned handled = advance(worker, horizon);
    unsigned served = lab_serve(worker->lab, model_time(worker));
    bool stuck = send_output(worker, now);
    bool idle = !stuck && course_is_idle(fabric);
    if (fabric->course.status == RUN_GOING && is_over(worker, idle, now))
        course_end(fabric, idle && !commands_are_busy(&worker->lab->commands) &&
                                   !awaited_flows_have_ended(fabric)
                               ? RUN_STALLED
                               : RUN_COMPLETE);
    if (!handled && !served && fabric->scenario->live.polling == POLLING_ADAPTIVE)
        rest(worker, now, stuck);

    picos end = wall_clock_now(&worker->clock);
    if (handled) {
        fidelity->events += handled;
        fidelity->busy_time += (double)(end - now) * fabric->scenario->dilation;
        /* From the first event of any shard to the end of the slowest worker. */
        fidelity_note(fidelity, first_due, end, handled);
    }
    if (handled || served)
        worker->last_work = end;
    return end;
}

static bool has_background(const struct scenario *scenario)
{
    for (uint32_t i = 0; i < scenario->item_count; i++)
        if (!scenario->items[i].is_awaited || scenario->items[i].kind == WORKLOAD_COMMAND)
            return true;
    return false;
}

static bool is_replay(const struct scenario *scenario)
{
    for (uint32_t i = 0; !scenario->item_count && i < scenario->host_count; i++)
        if (scenario->hosts[i].attach.kind == ATTACH_PCAP)
            return true;
    return false;
}

/* tests/cost counts the instructions inside it. */
OUT_OF_LINE void worker_run(struct crew *crew, struct lab *lab, struct link_watch *links,
                            struct program *program, struct fidelity *fidelity)
{
    struct live_port *ports = links->ports;
    uint32_t port_count = links->port_count;
    struct fabric *fabric = lab->fabric;
    struct worker worker = {
        .fabric = fabric,
        .crew = crew,
        .lab = lab,
        .links = links,
        .program = program,
        .has_end = agenda_has_foreground(fabric->scenario),
        .has_background = has_background(fabric->scenario),
        .clock = wall_clock_start(fabric->scenario->dilation),
        .intake = {ports, port_count, &worker.clock, fidelity, intake_burst_bytes()},
        .fidelity = fidelity,
        .progress = progress_start(!program),
        .drain_deadline = NEVER,
        .watched = {{lab->watcher.descriptor, POLLIN}}};
    worker.has_end |= !port_count && !lab->options.is_detached && is_replay(fabric->scenario);
    worker.is_closed_off = worker.has_end && !program && !port_count && !lab->commands.count;
    for (uint32_t i = 0; i < port_count && worker.watched_ports < MOST_WATCHED; i++)
        if (ports[i].wake_descriptor >= 0)
            worker.watched[++worker.watched_ports] =
                (struct pollfd){.fd = ports[i].wake_descriptor, .events = POLLIN};
    lab_start(lab, worker.clock);
    prctl(PR_SET_TIMERSLACK, 1UL); /* the default of 50 µs would be added to every sleep */

    for (picos now = 0; fabric->course.status == RUN_GOING;) {
        if (now >= worker.next_chores) {
            do_chores(&worker, now);
            now = wall_clock_now(&worker.clock);
        }
        now = turn(&worker, now);
        if (signals_ask_to_stop())
            course_end(fabric, RUN_STOPPED);
    }
    prctl(PR_SET_TIMERSLACK, 0UL); /* or the next variant's program would inherit it */
    progress_end(&worker.progress);
    /* What a port still refuses is on its way, like the frames on the links. */
    maintain_ports(&worker, 0);
}
