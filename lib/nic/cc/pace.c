#include "nic/cc/pace.h"

#include <stdlib.h>

const char *const cc_names[] = {"none", "dcqcn",  "hpcc",      "timely", "dctcp",
                                "aimd", "pacing", "predictor", "plugin", NULL};

static const struct rocelab_cc *const controllers[CC_KINDS] = {
    [CC_DCQCN] = &dcqcn, [CC_HPCC] = &hpcc,     [CC_TIMELY] = &timely,       [CC_DCTCP] = &dctcp,
    [CC_AIMD] = &aimd,   [CC_PACING] = &pacing, [CC_PREDICTOR] = &predictor,
};

const struct rocelab_cc *cc_of(const struct nic_settings *settings, enum cc_kind kind)
{
    return kind == CC_PLUGIN ? settings->plugin.cc : controllers[kind];
}

/* What is left of the present gap passes at the new rate, as in a token bucket. */
static void follow_limits(struct pace *pace, picos now)
{
    if (pace->limits.rate == pace->rate)
        return;
    int64_t rate = pace->limits.rate = MAX(MIN(pace->limits.rate, pace->highest), LOWEST_RATE);
    double stretch = (double)pace->rate / (double)rate;
    if (pace->next_send > now)
        pace->next_send = now + (picos)((double)(pace->next_send - now) * stretch);
    pace->rate = rate;
    pace->pacer = pacer_at(rate);
}

bool pace_start(struct pace *pace, enum cc_kind kind, const struct nic_settings *settings,
                int64_t line_rate, struct rocelab_connection connection)
{
    const struct rocelab_cc *algorithm = cc_of(settings, kind);
    pace_release(pace);
    pace->line_rate = line_rate;
    pace->highest = pace->rate = connection.line_rate = MIN(line_rate, connection.line_rate);
    pace->pacer = pacer_at(pace->rate);
    pace->limits = (struct rocelab_limits){pace->rate, UNLIMITED, NEVER};
    if (!algorithm)
        return true;
    pace->state = calloc(1, MAX(algorithm->state_bytes, 1));
    if (!pace->state)
        return false;
    pace->algorithm = algorithm;
    connection.settings = cc_values_of(settings, kind);
    struct cc_start start = {connection, settings};
    if (algorithm->start)
        algorithm->start(pace->state, &start.connection, &pace->limits);
    follow_limits(pace, 0);
    return true;
}

void pace_release(struct pace *pace)
{
    free(pace->state);
    pace->state = NULL;
    pace->algorithm = NULL;
}

OUT_OF_LINE void pace_catch_up(struct pace *pace, picos now)
{
    while (pace->limits.review_at <= now && pace->algorithm) {
        picos due = pace->limits.review_at;
        if (pace->algorithm->review)
            pace->algorithm->review(pace->state, &pace->limits, due);
        /* A plug-in that does not move it on would hold the run here for ever. */
        if (pace->limits.review_at <= due)
            pace->limits.review_at = NEVER;
        follow_limits(pace, due);
    }
}

void pace_sent(struct pace *pace, uint32_t wire_bytes, picos now)
{
    if (pace_limits(pace)) {
        /* One packet's worth of time lost in line is made up, and no more. */
        picos gap = pacer_take(&pace->pacer, wire_bytes);
        pace->next_send = MAX(pace->next_send + gap, now);
    }
    if (!pace->algorithm || !pace->algorithm->sent)
        return;
    pace->algorithm->sent(pace->state, &pace->limits, wire_bytes, now);
    follow_limits(pace, now);
}

static void prepare_for_news(struct pace *pace, picos now)
{
    pace_review(pace, now);
    /* Time before the first cut is not owed to it. */
    if (!pace_limits(pace))
        pace->next_send = MAX(pace->next_send, now);
}

void pace_notified(struct pace *pace, picos now)
{
    if (!pace->algorithm || !pace->algorithm->notified)
        return;
    prepare_for_news(pace, now);
    pace->algorithm->notified(pace->state, &pace->limits, now);
    follow_limits(pace, now);
}

void pace_acknowledged(struct pace *pace, const struct rocelab_ack *ack, picos now)
{
    if (!cc_needs_acks(pace->algorithm))
        return;
    prepare_for_news(pace, now);
    pace->algorithm->acknowledged(pace->state, &pace->limits, ack, now);
    follow_limits(pace, now);
}

void pace_lost(struct pace *pace, picos now)
{
    if (!pace->algorithm || !pace->algorithm->lost)
        return;
    prepare_for_news(pace, now);
    pace->algorithm->lost(pace->state, &pace->limits, now);
    follow_limits(pace, now);
}

void cnp_set_marking(struct headers *headers, const struct dcqcn_settings *settings)
{
    headers->tos = (uint8_t)(settings->cnp_dscp << 2 | ECN_ECT0);
    if (headers->layers & LAYER_VLAN)
        headers->vlan = (uint16_t)(settings->cnp_802p_prio << 13 | (headers->vlan & 0xfff));
    headers->ip.source_port = 0;
    headers->roce.congestion = BTH_BECN;
}
