/* htsim's connection matrices, and the fat trees of its topology files. */
#pragma once

#include "core/time.h"
#include "import/lines.h"

enum htsim_tier_number {
    HTSIM_TOR,
    HTSIM_AGG,
    HTSIM_CORE,
    HTSIM_TIERS,
};

struct htsim_tier {
    int64_t radix_down, radix_up;
    int64_t rate, bundle; /* these two and `delay` are of its links downwards */
    picos delay, latency;
    int64_t switches;
};

struct htsim_tree {
    int64_t hosts, tier_count, pod_hosts;
    struct htsim_tier tiers[HTSIM_TIERS];
};

int htsim_read_tree(struct import *import, struct lines *lines, struct htsim_tree *tree);

/* The smallest three-tier fat tree that holds them, which htsim makes when it has no file. */
void htsim_assume_tree(struct import *import, int64_t hosts, struct htsim_tree *tree);
void htsim_write_tree(struct import *import, const struct htsim_tree *tree);

/* The name of a switch's nth link upwards; NULL if it has none such. */
json_t *htsim_name_uplink(const struct htsim_tree *tree, int64_t tier, int64_t number,
                          int64_t link);
