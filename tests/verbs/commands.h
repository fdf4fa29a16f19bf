/* Commands of uverbs and rdma_cm, as rdma-core writes them. */
#pragma once

#include <netinet/in.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_cm.h>
#include <stddef.h>

#include "verbs/abi.h"

struct command {
    _Alignas(uint64_t) uint8_t bytes[2 * LONGEST_BODY];
    size_t length;
};

/* Of the latest command. */
extern union results {
    uint32_t words[LONGEST_BODY / 4];
    struct rdma_ucm_event_resp event;
} results;

#define RESPONSE ((uintptr_t)&results)

/* With a header that is true, and offers all of `results`. */
struct command device_command(uint32_t number, const void *arguments, size_t bytes);
struct command extended_command(uint32_t number, const void *arguments, size_t bytes);
struct command cm_command(uint32_t number, const void *arguments, size_t bytes);

#define WITH_ARGUMENTS(type, ...) &(struct type){__VA_ARGS__}, sizeof(struct type)
#define UVERBS(number, name, ...) \
    device_command(IB_USER_VERBS_CMD_##number, WITH_ARGUMENTS(ib_uverbs_##name, __VA_ARGS__))
#define EXTENDED(number, name, ...) \
    extended_command(IB_USER_VERBS_CMD_##number, WITH_ARGUMENTS(ib_uverbs_ex_##name, __VA_ARGS__))
#define UCM(number, name, ...) \
    cm_command(RDMA_USER_CM_CMD_##number, WITH_ARGUMENTS(rdma_ucm_##name, __VA_ARGS__))
