/* Records links in a pcapng file, each direction as an interface, with model timestamps. */
#pragma once

#include "fabric/fabric.h"
#include "host/outputs.h"

struct capture {
    const char *path;
    FILE *file;
    struct capture_point *points;
    uint32_t count;
};

/* With no `links`, every link. The fabric has one shard. Close it even after a failure. */
int capture_open(struct capture *capture, struct fabric *fabric, const char *path,
                 const char *const *links, size_t link_count, struct outputs *outputs,
                 struct problem *problem);

/* After outputs_begin. */
void capture_start(struct capture *capture);

/* False if the file could not be written in full. */
bool capture_close(struct capture *capture, json_t *warnings);
