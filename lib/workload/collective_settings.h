/* What a collective is to do. Units, ranges and defaults are in scenario/workload_table.c. */
#pragma once

#include <stdint.h>

enum collective_op {
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_SEND_RECEIVE,
    COLLECTIVE_PARAMETER_SERVER,
    COLLECTIVE_OPS,
};

enum algorithm_kind {
    ALGORITHM_RING,
    ALGORITHM_TREE,
    ALGORITHM_HALVING_DOUBLING,
    ALGORITHM_HIERARCHICAL,
    ALGORITHM_DIRECT,
    ALGORITHM_IN_NETWORK,
    ALGORITHM_AUTOMATIC,
};

enum datatype {
    DATATYPE_FLOAT32,
    DATATYPE_BFLOAT16,
    DATATYPE_INT32,
};

enum reduction {
    REDUCTION_SUM,
    REDUCTION_MIN,
    REDUCTION_MAX,
};

extern const char *const collective_op_names[];
extern const char *const algorithm_names[];
extern const char *const datatype_names[];
extern const char *const reduction_names[];

struct collective_settings {
    int op;        /* enum collective_op */
    int algorithm; /* enum algorithm_kind */
    int across;    /* the same, for a hierarchical all-reduce between its domains */
    int64_t bytes; /* as nccl-tests counts them */
    int64_t chunk, depth;
    int64_t channels; /* or AUTOMATIC */
    int64_t shift, servers;
    double skew;
    int datatype, reduction; /* in the network, where payloads are real */
};
