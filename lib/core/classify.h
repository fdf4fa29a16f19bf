/* Which of the eight priorities a frame travels in. Hosts and switches must agree on it. */
#pragma once

#include "core/util.h"
#include "wire/headers.h"

enum {
    DSCP_VALUES = 64
};

enum trust {
    TRUST_DSCP,
    TRUST_PCP,
};

struct classes {
    int trust; /* enum trust */
    uint8_t of_dscp[DSCP_VALUES];
    uint8_t of_pcp[PRIORITIES];
};

/* A frame that lacks the trusted field goes by the other one, and by PCP 0 if it has neither. */
static inline uint8_t classify(const struct classes *classes, const struct headers *headers)
{
    if (USUALLY(headers->layers & LAYER_IP) &&
        (USUALLY(classes->trust == TRUST_DSCP) || !(headers->layers & LAYER_VLAN)))
        return classes->of_dscp[headers->tos >> 2];
    return classes->of_pcp[headers->vlan >> 13];
}
