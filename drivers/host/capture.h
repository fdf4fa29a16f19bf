/*
 * Records links in a pcapng file, each direction as an interface, with model timestamps. Frames are
 * in order of time and then of interface, so the file is the same with any number of workers.
 */
#pragma once

#include "core/list.h"
#include "fabric/fabric.h"
#include "host/capture_file.h"
#include "host/frame_filter.h"

enum {
    LARGEST_CAPTURE_RING = 1000000
};

struct capture_plan {
    const char *const *links; /* with none, every link */
    size_t link_count;
    const char *filter; /* or NULL */
    long ring;          /* or 0 */
};

struct capture {
    struct fabric *fabric;
    struct capture_point *points;      /* by direction */
    struct capture_point **interfaces; /* those that are recorded */
    uint32_t interface_count;
    struct frame_filter filter;
    struct capture_file out;
    bool is_running;

    /* Frames wait here until no earlier one can come, and they have arrived or been lost. */
    pthread_mutex_t lock;
    picos wait;
    struct list waiting;
    size_t settle_at; /* so many of them */
};

/* Close it even after a failure. A zeroed one may be closed too. */
int capture_prepare(struct capture *capture, struct fabric *fabric, const struct capture_plan *plan,
                    struct problem *problem);

/* Takes the file. If it `must_not_wait`, frames are left out when its reader is far behind. */
int capture_use_file(struct capture *capture, struct output *file, bool must_not_wait,
                     struct problem *problem);

/* These three while no worker runs. */
void capture_start(struct capture *capture);
void capture_flush(struct capture *capture); /* for one who reads it as it grows */
void capture_stop(struct capture *capture);

/* After that, on any thread, since it may wait. False if the file was not written in full. */
bool capture_close(struct capture *capture, json_t *warnings);
