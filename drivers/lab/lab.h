/* All that surrounds a live fabric: its hosts' namespaces, their programs, and its control socket.
 */
#pragma once

#include "host/capture.h"
#include "host/outputs.h"
#include "host/page_server.h"
#include "lab/board.h"
#include "lab/commands.h"
#include "lab/control.h"
#include "lab/starvation.h"

struct lab_options {
    const char *name; /* or NULL */
    bool is_detached, has_program;
    json_t *warnings;
    /* For lab_open. */
    struct scenario *scenario;     /* the fabric's, which requests may change */
    const struct outputs *outputs; /* which they may not overwrite */
    struct capture *capture;       /* of --capture; zeroed if there is none */
};

struct lab {
    struct fabric *fabric;
    struct lab_options options;
    struct watcher watcher;
    struct runtime runtime;
    struct control control;
    struct board board;
    struct page_server *metrics;  /* or NULL */
    struct live_capture *capture; /* or NULL */
    json_t *changes;
    uint64_t change_count;
    struct verbs verbs;
    struct sites sites;
    struct problem lack; /* why there are no sites, if the run can do without them */
    struct commands commands;
    struct starvation starvation;
    uint64_t (*count_packet_buffers)(const struct byte_store *store); /* those in use; or NULL */
    int lifeline; /* programs end when we close it */
    int64_t real_start;
    picos next_look;
};

/* With no socket or namespaces, for an owner that drives the NICs. False when memory is short. */
bool lab_init(struct lab *lab, struct fabric *fabric, struct lab_options options);

/* Before the EAL starts. It must stay where it is, and be closed even after a failure. */
int lab_open(struct lab *lab, struct fabric *fabric, struct lab_options options,
             struct problem *problem);

/* After lab_open, which may need the process to have one thread. */
int lab_serve_metrics(struct lab *lab, const char *address, struct problem *problem);

/* The rest, up to lab_linger, is for the worker. */

void lab_start(struct lab *lab, struct wall_clock clock);

/* Before the model runs on from `model_time` to `now`: takes note of what programs have done. */
void lab_look(struct lab *lab, picos now, picos model_time);

/* After it has: answers them. Returns how many things that was. */
static inline unsigned lab_serve(struct lab *lab, picos model_time)
{
    return lab->watcher.count ? watcher_serve(&lab->watcher, model_time) : 0;
}

/* A hundred times a second. */
void lab_do_chores(struct lab *lab, picos model_time);

/* If so, the watcher's descriptor will wake the worker. */
bool lab_may_sleep(struct lab *lab);

/* Once the model has stopped: answers programs for some milliseconds. `context` is the lab. */
void lab_linger(void *context);

/* Adds what would grow if something leaked: frames, packet buffers and the heap. */
void lab_report_holdings(const struct lab *lab, json_t *status);

/* Ends the commands, and all else that runs in the namespaces that we made. */
void lab_stop(struct lab *lab);

/* Adds `commands` and their warnings, and `changes`. Returns whether that fails the run. */
bool lab_report(const struct lab *lab, json_t *result);

/* Before the fabric is released. Whoever waits for the result gets it; it may be NULL. */
void lab_close(struct lab *lab, const json_t *result);
