/* What goes wrong in real labs, counted at each edge. The inline parts run for every frame. */
#pragma once

#include "core/classify.h"
#include "core/port.h"
#include "wire/opcode.h"

enum symptom {
    SYMPTOM_ROCE_V1,
    SYMPTOM_LOSSY_SENT,
    SYMPTOM_LOSSY_RECEIVED,
    SYMPTOM_OVERSIZE_SENT,
    SYMPTOM_OVERSIZE_RECEIVED,
    SYMPTOM_BYTES_AFTER_XOFF,
    SYMPTOM_XOFFS_IGNORED,
    SYMPTOM_XOFFS_JUDGED,
    SYMPTOM_BAD_ICRC,
    SYMPTOM_ICRC_CHECKED,
    SYMPTOMS,
};

struct symptom_description {
    const char *name, *label, *meaning;
    enum symptom explains; /* shown only beside that one; its own number if it stands alone */
    bool is_bytes;
};

extern const struct symptom_description symptom_descriptions[SYMPTOMS];

/* The latest XOFF that the host was sent for a priority. */
struct xoff {
    picos began; /* the first of an unbroken run of them */
    picos until;
    uint64_t arrivals; /* as it was sent */
    bool finds_host_busy, was_ignored;
};

/* Where a frame says that it belongs. */
struct frame_marking {
    uint8_t layers, tos;
    uint16_t vlan;
};

struct symptoms {
    picos paused_until; /* the latest of `xoffs` */
    uint64_t arrivals, until_icrc_check, icrc_interval;
    unsigned lossy; /* priorities; none while PFC is off */
    uint64_t counts[SYMPTOMS];
    struct frame_marking lossy_sent, lossy_received; /* of the latest such frames */
    const struct classes *classes;
    struct classes remarked; /* as the host's RoCE will be classed after `edge.dscp` */

    const struct port *port; /* the edge's */
    picos allowance;         /* for an XOFF to reach the host, and its last frames us */
    struct xoff xoffs[PRIORITIES];
};

uint64_t symptoms_count(const struct symptoms *symptoms, enum symptom symptom);

/* Now and then even a host that obeys seems not to, because we were late with the XOFF. */
bool symptoms_show_ignored_pauses(const struct symptoms *symptoms);

/* The rare parts of the hooks below. */
void symptoms_check_icrc(struct symptoms *symptoms, const struct frame *frame);
void symptoms_see_while_paused(struct symptoms *symptoms, const struct frame *frame, picos now);
void symptoms_see_pause(struct symptoms *symptoms, const struct pause *pause, picos now);

/* CNPs and the connection manager's datagrams have classes of their own. */
static inline bool roce_should_be_lossless(const struct roce_header *roce)
{
    return roce->opcode != OPCODE_CNP && !roce_is_management(roce);
}

static inline struct frame_marking marking_of(const struct headers *headers)
{
    return (struct frame_marking){headers->layers, headers->tos, headers->vlan};
}

static inline bool symptoms_find_lossy(const struct symptoms *symptoms,
                                       const struct classes *classes, const struct headers *headers)
{
    return (symptoms->lossy >> classify(classes, headers) & 1) &&
           roce_should_be_lossless(&headers->roce);
}

/* A frame from the host, not a pause, before the edge changes it. */
static inline void symptoms_see_arrival(struct symptoms *symptoms, const struct frame *frame,
                                        picos now)
{
    const struct headers *headers = &frame->headers;
    symptoms->arrivals++;
    if (RARELY(now < symptoms->paused_until))
        symptoms_see_while_paused(symptoms, frame, now);
    if (RARELY(!(headers->layers & LAYER_ROCE))) {
        symptoms->counts[SYMPTOM_ROCE_V1] += (headers->layers & LAYER_ROCE_V1) != 0;
        return;
    }
    if (RARELY(symptoms_find_lossy(symptoms, &symptoms->remarked, headers))) {
        symptoms->counts[SYMPTOM_LOSSY_SENT]++;
        symptoms->lossy_sent = marking_of(headers);
    }
    if (RARELY(!--symptoms->until_icrc_check))
        symptoms_check_icrc(symptoms, frame);
}

/* The same for a list of `count` sequels of a frame with these headers, while it is not paused. */
static inline void symptoms_see_train(struct symptoms *symptoms, const struct headers *headers,
                                      const struct frame *frame, uint64_t count)
{
    symptoms->arrivals += count;
    if (RARELY(symptoms_find_lossy(symptoms, &symptoms->remarked, headers)))
        symptoms->counts[SYMPTOM_LOSSY_SENT] += count;
    while (RARELY(count >= symptoms->until_icrc_check)) {
        count -= symptoms->until_icrc_check;
        for (uint64_t skipped = 1; skipped < symptoms->until_icrc_check; skipped++)
            frame = frame->next;
        symptoms_check_icrc(symptoms, frame);
        frame = frame->next;
    }
    symptoms->until_icrc_check -= count;
}

/* A frame for the host, pauses included. A raw flow is in whatever class it was meant for. */
static inline void symptoms_see_delivery(struct symptoms *symptoms, const struct frame *frame,
                                         picos now)
{
    const struct headers *headers = &frame->headers;
    if (RARELY(!(headers->layers & LAYER_ROCE))) {
        if (headers->layers & LAYER_PAUSE)
            symptoms_see_pause(symptoms, &headers->pause, now);
    } else if (RARELY(symptoms_find_lossy(symptoms, symptoms->classes, headers)) &&
               !(frame->flags & FRAME_RAW)) {
        symptoms->counts[SYMPTOM_LOSSY_RECEIVED]++;
        symptoms->lossy_received = marking_of(headers);
    }
}
