/* One scenario, from JSON to result, under either clock. */
#pragma once

#include "host/detach.h"
#include "host/report_file.h"
#include "options.h"
#include "review/lossy_design.h"
#include "scenario/scenario.h"

struct fabric;

/* What a verb adds to a run. */
struct instrument {
    /* Once the fabric is built, before it is bound to its ports. */
    int (*fit)(struct instrument *instrument, struct fabric *fabric, struct problem *problem);
    /* Adds to the finished result, while the fabric still stands. */
    void (*read)(struct instrument *instrument, struct fabric *fabric, json_t *result);
};

/*
 * Ports that stay open, with their links up, for several live experiments. Check each with them
 * before running any. They must agree on all that the ports depend on: see port_settings.h.
 */
struct kept_ports {
    struct live *live;
    struct scenario first; /* the ports refer to it */
    unsigned runs;
};

/* Close them even after a failure, and run no more on them once a run has returned NULL. */
int kept_ports_create(struct kept_ports *ports, struct problem *problem);
void kept_ports_close(struct kept_ports *ports);

struct experiment {
    const struct options *options;
    json_t *document;
    bool live;
    bool is_quiet;        /* it does not say that it forwards, or how far it has come */
    bool records;         /* its result carries what a report draws: see host/report_file.h */
    bool is_only_printed; /* its result goes to experiment_conclude, and nowhere else */
    unsigned variant;     /* numbers its files: from 1 under `compare`, else 0 */
    const char *variant_name;
    struct detachment detachment;  /* under --detach */
    struct instrument *instrument; /* or NULL */
    struct kept_ports *ports;      /* or NULL, for ports of its own */
    struct report_file *report;    /* of this run alone; or NULL */
    json_t
        *facts; /* or NULL: experiment_check sets its `seed`, and `inputs` to the files it reads */
    enum lossy_part *lossy_part; /* or NULL: experiment_check sets it */
};

/* Builds the fabric without running it. Returns its design warnings, or NULL. */
json_t *experiment_check(const struct experiment *experiment, struct problem *problem);

/* Returns the result, or NULL. A process can open ports only once. */
json_t *experiment_run(const struct experiment *experiment, struct problem *problem);

/* As a verb's last act: takes a result, prints it, and returns the exit status for it. */
int experiment_conclude(const struct options *options, json_t *result);

/* The whole of `run` and of `sim`. */
int experiment_perform(const struct options *options, bool live, struct problem *problem);
