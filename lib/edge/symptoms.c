#include "edge/symptoms.h"

#include "wire/wire.h"

enum {
    FEWEST_IGNORED_XOFFS = 4,
};

#define ALONE(symptom, ...) [symptom] = {__VA_ARGS__, .explains = (symptom)}

/* clang-format off */
const struct symptom_description symptom_descriptions[SYMPTOMS] = {
    ALONE(SYMPTOM_ROCE_V1, "roce_v1_frames", "RoCE v1 frames",
          "frames from the host with RoCE v1's EtherType, 0x8915"),
    ALONE(SYMPTOM_LOSSY_SENT, "lossy_roce_sent", "lossy RoCE sent",
          "RoCE frames from the host in a lossy priority while PFC is on, but for CNPs and the "
          "connection manager's"),
    ALONE(SYMPTOM_LOSSY_RECEIVED, "lossy_roce_received", "lossy RoCE received",
          "such frames for the host, but for those of `raw` flows"),
    ALONE(SYMPTOM_OVERSIZE_SENT, "oversize_sent", "sent over the MTU",
          "frames from the host that were too long for its port, and dropped as `oversize`"),
    ALONE(SYMPTOM_OVERSIZE_RECEIVED, "oversize_received", "undelivered, over the MTU",
          "such frames for the host"),
    ALONE(SYMPTOM_BYTES_AFTER_XOFF, "bytes_after_xoff", "sent after XOFF",
          "bytes on the wire that came from the host while their priority was paused; a few are "
          "normal", .is_bytes = true),
    ALONE(SYMPTOM_XOFFS_IGNORED, "xoffs_ignored", "XOFFs ignored",
          "XOFFs under which frames still came when the host had had time to stop"),
    [SYMPTOM_XOFFS_JUDGED] = {"xoffs_judged", "  out of, long enough to tell",
          "XOFFs that found it sending, and stayed in force for longer than that time",
          SYMPTOM_XOFFS_IGNORED},
    ALONE(SYMPTOM_BAD_ICRC, "bad_icrc", "bad ICRCs",
          "RoCE frames from the host whose ICRC was checked and wrong; they cross all the same"),
    [SYMPTOM_ICRC_CHECKED] = {"icrc_checked", "  of those checked",
          "RoCE frames from the host that `edge.check_icrc` chose", SYMPTOM_BAD_ICRC},
};
/* clang-format on */

uint64_t symptoms_count(const struct symptoms *symptoms, enum symptom symptom)
{
    if (symptom == SYMPTOM_OVERSIZE_SENT)
        return symptoms->port->link.drops.frames[DROP_OVERSIZE];
    if (symptom == SYMPTOM_OVERSIZE_RECEIVED)
        return symptoms->port->refused.frames[DROP_OVERSIZE];
    return symptoms->counts[symptom];
}

bool symptoms_show_ignored_pauses(const struct symptoms *symptoms)
{
    uint64_t ignored = symptoms->counts[SYMPTOM_XOFFS_IGNORED];
    return ignored >= FEWEST_IGNORED_XOFFS && 3 * ignored >= symptoms->counts[SYMPTOM_XOFFS_JUDGED];
}

OUT_OF_LINE void symptoms_check_icrc(struct symptoms *symptoms, const struct frame *frame)
{
    symptoms->until_icrc_check = symptoms->icrc_interval;
    symptoms->counts[SYMPTOM_ICRC_CHECKED]++;
    symptoms->counts[SYMPTOM_BAD_ICRC] += !wire_icrc_is_valid(&frame->headers, frame->bytes);
}

OUT_OF_LINE void symptoms_see_while_paused(struct symptoms *symptoms, const struct frame *frame,
                                           picos now)
{
    struct xoff *xoff = &symptoms->xoffs[classify(symptoms->classes, &frame->headers)];
    if (now >= xoff->until)
        return;
    uint32_t bytes = wire_bytes(frame->length);
    symptoms->counts[SYMPTOM_BYTES_AFTER_XOFF] += bytes;
    picos excess = now - xoff->began - symptoms->allowance;
    /* The host may have had a frame on its way, and have begun the next. */
    if (xoff->was_ignored || excess <= 0 ||
        excess <= time_of_bytes((int64_t)2 * bytes, symptoms->port->link.rate))
        return;
    xoff->was_ignored = true;
    symptoms->counts[SYMPTOM_XOFFS_IGNORED]++;
    symptoms->counts[SYMPTOM_XOFFS_JUDGED]++;
}

OUT_OF_LINE void symptoms_see_pause(struct symptoms *symptoms, const struct pause *pause, picos now)
{
    for (unsigned priorities = pause->priorities; priorities;) {
        unsigned priority = take_lowest_bit(&priorities);
        struct xoff *xoff = &symptoms->xoffs[priority];
        int64_t bytes = (int64_t)pause->quanta[priority] * PAUSE_QUANTUM_BYTES;
        symptoms->counts[SYMPTOM_XOFFS_JUDGED] +=
            xoff->finds_host_busy && !xoff->was_ignored &&
            MIN(now, xoff->until) - xoff->began > symptoms->allowance;
        *xoff = (struct xoff){.began = now < xoff->until ? xoff->began : now,
                              .until = now + time_of_bytes(bytes, symptoms->port->link.rate),
                              .arrivals = bytes ? symptoms->arrivals : xoff->arrivals,
                              .finds_host_busy = bytes && symptoms->arrivals != xoff->arrivals};
    }
    symptoms->paused_until = 0;
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        symptoms->paused_until = MAX(symptoms->paused_until, symptoms->xoffs[priority].until);
}
