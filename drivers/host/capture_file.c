#include "host/capture_file.h"

#include <stdlib.h>

#include "host/pcapng.h"

bool capture_file_init(struct capture_file *out, const struct scenario *scenario,
                       uint64_t ring_size)
{
    out->scenario = scenario;
    out->ring_size = ring_size;
    out->ring = ring_size ? calloc(ring_size, sizeof(struct captured_frame *)) : NULL;
    return out->ring || !ring_size;
}

static void write_frame(struct capture_file *out, struct captured_frame *frame)
{
    char comment[128];
    if (frame->is_lost)
        snprintf(comment, sizeof(comment), "%s: %s at %s", frame->was_sent ? "lost" : "dropped",
                 drop_descriptions[frame->reason].name,
                 scenario_direction_name(out->scenario, frame->lost_at).text);
    pcapng_write_packet(out->stream,
                        &(struct pcapng_packet){frame->interface, frame->length,
                                                (uint64_t)to_nanoseconds(frame->time), frame->bytes,
                                                frame->is_lost ? comment : NULL});
    out->written++;
    free(frame);
}

static void put_in_ring(struct capture_file *out, struct captured_frame *frame)
{
    struct captured_frame **place = &out->ring[out->ring_taken++ % out->ring_size];
    free(*place);
    *place = frame;
    if (frame->is_lost && !out->ring_end)
        out->ring_end = out->ring_taken + out->ring_size / 2;
    if (out->ring_taken == out->ring_end)
        capture_file_finish(out);
}

void capture_file_put(struct capture_file *out, struct captured_frame *frame)
{
    if (out->ring) {
        put_in_ring(out, frame);
    } else if (out->is_complete) {
        free(frame);
    } else if (out->spool.stream && spool_is_full(&out->spool)) {
        out->missed++;
        free(frame);
    } else {
        write_frame(out, frame);
    }
}

void capture_file_finish(struct capture_file *out)
{
    uint64_t count = out->ring ? MIN(out->ring_taken, out->ring_size) : 0;
    for (uint64_t i = out->ring_taken - count; i < out->ring_taken; i++)
        write_frame(out, out->ring[i % out->ring_size]);
    free(out->ring);
    out->ring = NULL;
    out->is_complete = true;
}
