#include "workload/flow_reading.h"

#include <math.h>
#include <stdio.h>

#include "workload/conduit.h"

enum {
    HOPELESS_RETRIES = 100,
    HOPELESS_RESTARTS = 1000,
};

struct flow_reading flow_read(const struct flow *flow, picos now)
{
    if (flow->transfer)
        return (struct flow_reading){.rate = llround(flow->transfer->rate * 8 * SECOND),
                                     .window = UNLIMITED};
    struct flow_reading sum = {0};
    for (uint32_t i = 0; i < flow->stripe_count; i++) {
        struct stripe *stripe = &flow->stripes[i];
        struct qp_reading reading = qp_read(stripe->requester, now);
        sum.rate += qp_read(&stripe->source, now).rate;
        sum.window += MIN(reading.window, UNLIMITED - sum.window);
        sum.in_flight += reading.in_flight;
        sum.retransmitted_bytes += stripe->source.retransmitted_bytes;
        sum.timeouts += stripe->requester->timeouts;
        sum.rtt = MAX(sum.rtt, reading.rtt);
    }
    sum.rate = MIN(sum.rate, flow->stripes->source.nic->port.link.rate);
    return sum;
}

static bool tries_in_vain(struct qp *requester, picos now)
{
    struct qp_reading reading = qp_read(requester, now);
    const struct qp_settings *settings = &requester->settings;
    return (settings->retries == UNLIMITED && reading.failures >= HOPELESS_RETRIES) ||
           (settings->timeout == NEVER && reading.probes >= HOPELESS_RETRIES) ||
           reading.restarts >= HOPELESS_RESTARTS;
}

bool flow_is_hopeless(struct flow *flow, picos now)
{
    for (uint32_t i = 0; i < flow->stripe_count; i++)
        if (tries_in_vain(flow->stripes[i].requester, now))
            return true;
    return false;
}

bool flow_is_under_way(const struct flow *flow)
{
    return flow->ended == NEVER &&
           (flow->conduit ? conduit_is_busy(flow->conduit) : flow->start != NEVER);
}

struct flow_wait flow_waits_for(struct flow *flow, picos now)
{
    if (!flow->has_started)
        return (struct flow_wait){"its start"};
    if (flow->transfer)
        return (struct flow_wait){"its share of the scale-up domain"};
    struct stripe *stripe = flow_hindmost(flow);
    struct qp_reading reading = qp_read(stripe->requester, now);
    struct qp_reading of_source = qp_read(&stripe->source, now);
    const char *answer = flow_pulls(flow) ? "a READ response" : "an acknowledgement";
    struct flow_wait wait;
    if (reading.is_paused || of_source.is_paused)
        return (struct flow_wait){"the end of a PFC pause"};
    if (reading.restarts > reading.failures)
        snprintf(wait.text, sizeof(wait.text),
                 "message %ld to cross without a loss; go-back-0 has begun it again %ld times",
                 stripe->completed_messages + 1, reading.restarts);
    else if (reading.failures > 1)
        snprintf(wait.text, sizeof(wait.text), "%s, after %ld retries in a row", answer,
                 reading.failures);
    else if (reading.in_flight)
        snprintf(wait.text, sizeof(wait.text), "%s%s", answer,
                 stripe->requester->settings.timeout == NEVER ? ", with no timeout to ask again"
                                                              : "");
    else
        return flow->spec->item->flow.period ? (struct flow_wait){"its next burst"}
                                             : (struct flow_wait){"its turn to send"};
    return wait;
}
