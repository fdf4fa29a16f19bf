/* Where a capture's frames go once they are in order: to the file, or first round a ring. */
#pragma once

#include "core/drop.h"
#include "core/traffic_key.h"
#include "host/outputs.h"
#include "host/spool.h"
#include "scenario/scenario.h"

struct captured_frame {
    TAILQ_ENTRY(captured_frame) of_link;
    picos time, arrival;
    uint64_t order; /* among those of the same time and interface */
    struct traffic_key key;
    uint32_t psn, interface, length;
    bool is_lost, was_sent;
    enum drop_reason reason; /* these two if it is lost */
    uint32_t lost_at;        /* a direction */
    uint8_t bytes[];
};

struct capture_file {
    const struct scenario *scenario;
    struct output *file;
    FILE *stream; /* the file's, or the spool's */
    struct spool spool;
    struct captured_frame **ring;
    uint64_t ring_size, ring_taken, ring_end; /* the last is zero until a frame is lost */
    atomic_bool is_complete;                  /* its ring has been written */
    uint64_t written, missed;
};

/* `ring_size` may be zero. False when memory is short. */
bool capture_file_init(struct capture_file *out, const struct scenario *scenario,
                       uint64_t ring_size);

/* Takes the frame, from the heap. */
void capture_file_put(struct capture_file *out, struct captured_frame *frame);

/* Writes what a ring still holds. */
void capture_file_finish(struct capture_file *out);
