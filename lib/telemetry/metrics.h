/* What a running fabric tells of itself, declared once for the socket, Prometheus and DPDK. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum subject {
    SUBJECT_TOTALS,
    SUBJECT_PORTS,
    SUBJECT_QUEUES,
    SUBJECT_GROUPS,
    SUBJECT_REASONS,
    SUBJECT_DROPS,
    SUBJECT_SWITCHES,
    SUBJECT_NICS,
    SUBJECT_EDGES,
    SUBJECT_QUEUE_PAIRS,
    SUBJECTS,
};

/* How a row's number is shown. */
enum label_kind {
    LABEL_NUMBER,
    LABEL_DIRECTION,
    LABEL_HOST,
    LABEL_SWITCH,
    LABEL_REASON,
};

enum {
    MOST_LABELS = 4,
    /* How many metrics each subject has of its own. */
    RUN_METRICS = 4,
    PORT_METRICS = 14,
    QUEUE_METRICS = 7,
    GROUP_METRICS = 4,
    SWITCH_METRICS = 7,
    QUEUE_PAIR_METRICS = 7,
};

struct metric {
    const char *name; /* of a time, it ends in _ns */
    const char *meaning;
    bool is_gauge;
};

struct subject_description {
    const char *name;
    const char *prefix; /* of its names in Prometheus; NULL to keep it out */
    const char *meaning;
    struct {
        const char *name;
        enum label_kind kind;
    } labels[MOST_LABELS + 1];
    size_t metric_count;
};

extern const struct subject_description subjects[SUBJECTS];

struct metric metric_of(enum subject subject, size_t index);

static inline size_t label_count(enum subject subject)
{
    size_t count = 0;
    while (subjects[subject].labels[count].name)
        count++;
    return count;
}
