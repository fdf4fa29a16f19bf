/*
 * Takes frames from ports and gives each the model time at which it arrived: its true time where
 * the port knows it, and otherwise an even share of the gap since the last poll. Stamping a
 * backlog with one time would make a false incast.
 */
#pragma once

#include "dpdk/live_port.h"
#include "host/wall_clock.h"
#include "telemetry/fidelity.h"

struct intake {
    struct live_port *ports;
    uint32_t port_count;
    const struct wall_clock *clock;
    struct fidelity *fidelity;
    uint32_t burst_bytes;
    picos previous;
};

/* What suits this machine. */
uint32_t intake_burst_bytes(void);

/*
 * `now` was read just before, and the model has reached `model_time`. Returns the time up to
 * which every port's input is in, and so how far the model may run.
 */
picos intake_poll(struct intake *intake, picos now, picos model_time);
