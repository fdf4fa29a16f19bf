/* libpcap writes no pcapng, and rte_pcapng takes only mbufs stamped by its own clock. */
#include "host/capture.h"

#include <string.h>

enum {
    BLOCK_SECTION = 0x0a0d0d0a,
    BLOCK_INTERFACE = 1,
    BLOCK_PACKET = 6,
    BYTE_ORDER_MAGIC = 0x1a2b3c4d,
    LINK_TYPE_ETHERNET = 1,
    OPTION_NAME = 2,
    OPTION_RESOLUTION = 9,
    NANOSECOND_DIGITS = 9,
};

struct capture_point {
    struct link_watcher watcher;
    struct capture *capture;
    struct direction_name name;
};

static void write_block(FILE *file, uint32_t type, const void *head, size_t head_bytes,
                        const void *body, size_t body_bytes)
{
    static const uint8_t zeros[4];
    size_t padding = -body_bytes & 3;
    uint32_t start[] = {type, (uint32_t)(3 * sizeof(uint32_t) + head_bytes + body_bytes + padding)};
    fwrite(start, sizeof(start), 1, file);
    fwrite(head, 1, head_bytes, file);
    fwrite(body, 1, body_bytes, file);
    fwrite(zeros, 1, padding, file);
    fwrite(&start[1], sizeof(start[1]), 1, file);
}

static void write_frame(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    struct capture_point *point = CONTAINER_OF(watcher, struct capture_point, watcher);
    uint8_t scratch[FRAME_MAX_BYTES];
    uint64_t time = (uint64_t)to_nanoseconds(now);
    uint32_t head[] = {(uint32_t)(point - point->capture->points), (uint32_t)(time >> 32),
                       (uint32_t)time, frame->length, frame->length};
    write_block(point->capture->file, BLOCK_PACKET, head, sizeof(head), frame_read(frame, scratch),
                frame->length);
}

static void watch(struct capture *capture, struct fabric *fabric, uint32_t direction)
{
    struct link *link = &fabric->senders[direction]->link;
    if (link->watcher)
        return;
    struct capture_point *point = &capture->points[capture->count++];
    *point = (struct capture_point){
        {write_frame}, capture, scenario_direction_name(fabric->scenario, direction)};
    link->watcher = &point->watcher;
}

int capture_open(struct capture *capture, struct fabric *fabric, const char *path,
                 const char *const *links, size_t link_count, struct outputs *outputs,
                 struct problem *problem)
{
    uint32_t all = 2 * fabric->scenario->cable_count;
    *capture = (struct capture){.path = path, .points = calloc(all, sizeof(*capture->points))};
    if (!capture->points)
        return FAIL_NO_MEMORY(problem);
    for (uint32_t direction = 0; !link_count && direction < all; direction++)
        watch(capture, fabric, direction);
    for (size_t i = 0; i < link_count; i++) {
        uint32_t directions[2];
        int count = scenario_find_directions(fabric->scenario, links[i], directions, problem);
        if (count < 0)
            return FAIL_AT(problem, "--capture-link");
        for (int k = 0; k < count; k++)
            watch(capture, fabric, directions[k]);
    }
    capture->file = outputs_open(outputs, path, problem);
    return capture->file ? 0 : FAIL_AT(problem, "--capture");
}

void capture_start(struct capture *capture)
{
    struct {
        uint32_t magic;
        uint16_t major, minor;
        int64_t length;
    } section = {BYTE_ORDER_MAGIC, 1, 0, -1};
    write_block(capture->file, BLOCK_SECTION, &section, sizeof(section), "", 0);

    for (uint32_t i = 0; i < capture->count; i++) {
        const char *name = capture->points[i].name.text;
        struct {
            uint16_t link_type, reserved;
            uint32_t snap_length;
            uint16_t resolution_option[2];
            uint8_t resolution[4];
            uint16_t name_option[2];
        } head = {LINK_TYPE_ETHERNET,  0,
                  UINT16_MAX,          {OPTION_RESOLUTION, 1},
                  {NANOSECOND_DIGITS}, {OPTION_NAME, (uint16_t)strlen(name)}};
        write_block(capture->file, BLOCK_INTERFACE, &head, sizeof(head), name, strlen(name));
    }
}

bool capture_close(struct capture *capture, json_t *warnings)
{
    bool written = !capture->file || outputs_close(capture->file, capture->path, warnings);
    free(capture->points);
    *capture = (struct capture){0};
    return written;
}
