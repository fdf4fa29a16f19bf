#include "commands.h"

#include <string.h>

union results results;

static struct command join(const void *header, size_t header_bytes, const void *arguments,
                           size_t bytes)
{
    struct command command = {.length = header_bytes + bytes};
    memcpy(command.bytes, header, header_bytes);
    memcpy(command.bytes + header_bytes, arguments, bytes);
    return command;
}

struct command device_command(uint32_t number, const void *arguments, size_t bytes)
{
    struct ib_uverbs_cmd_hdr header = {number, (uint16_t)((sizeof(header) + bytes) / 4),
                                       sizeof(results) / 4};
    return join(&header, sizeof(header), arguments, bytes);
}

struct command extended_command(uint32_t number, const void *arguments, size_t bytes)
{
    enum {
        HALF_IN_WORDS = sizeof(results) / 2 / 8
    };
    struct {
        struct ib_uverbs_cmd_hdr plain;
        struct ib_uverbs_ex_cmd_hdr more;
    } header = {{number | IB_USER_VERBS_CMD_FLAG_EXTENDED, (uint16_t)(bytes / 8), HALF_IN_WORDS},
                {RESPONSE, 0, HALF_IN_WORDS}};
    return join(&header, sizeof(header), arguments, bytes);
}

struct command cm_command(uint32_t number, const void *arguments, size_t bytes)
{
    struct rdma_ucm_cmd_hdr header = {number, (uint16_t)bytes, sizeof(results)};
    return join(&header, sizeof(header), arguments, bytes);
}
