/*
 * A collective as a graph: who sends what to whom, and what must have arrived first. It is made
 * once, and run any number of times (operation.h).
 *
 * Every part has a level from 0 to 1. A stream's is the share of it that has arrived, and a gate's
 * the lowest among its inputs. A stream may send the share of its bytes that its input has reached,
 * so stages overlap chunk by chunk.
 */
#pragma once

#include "core/arena.h"
#include "core/list.h"
#include "core/util.h"
#include "workload/collective_settings.h"

typedef uint32_t part_id;

/* As an input: a member's own data, which is there from the start. */
#define AT_HAND UINT32_MAX

struct part {
    /*
     * Zero for a gate. Round a ring there are many: each step sends the block before the last
     * one's, once that has come from `upstream`.
     */
    uint32_t steps;
    bool waits_for_all; /* a gate that stays shut until its inputs are whole */

    uint32_t from, to; /* members */
    uint32_t channel;
    uint32_t connection; /* among the job's; for whoever makes the connections to set */
    int64_t bytes;       /* of all blocks */
    int64_t pieces;      /* the messages into which each block is cut */
    uint32_t blocks, first_block;
    part_id upstream, downstream;
};

/* For each index, a list of parts. */
struct part_lists {
    uint32_t *starts;
    part_id *parts;
};

#define FOR_EACH_PART(each, lists, index)                               \
    for (const part_id *(each) = (lists).parts + (lists).starts[index]; \
         (each) < (lists).parts + (lists).starts[(index) + 1]; (each)++)

struct plan {
    struct collective_settings settings; /* with nothing left automatic */
    bool is_eager;                       /* a stream does not wait for its receiver to take part */
    uint32_t member_count, part_count;
    struct part *parts;
    struct part_lists inputs, followers; /* by part */
    struct part_lists streams;           /* by member: those that it sends or receives */
};

struct plan_builder {
    struct collective_settings settings;
    uint32_t member_count, channel;
    part_id *ready; /* by member: what its next stage waits for */
    struct list parts, edges;
    struct arena scratch;
    bool is_short; /* of memory */
};

/* What a stream carries in a step, and in all. */
int64_t stream_block_bytes(const struct part *stream, uint32_t step);
int64_t stream_bytes(const struct part *stream);

/* If memory is short these go on harmlessly, and plan_finish says so. */
void plan_begin(struct plan_builder *builder, const struct collective_settings *settings,
                uint32_t member_count);
void plan_begin_channel(struct plan_builder *builder, uint32_t channel);
part_id plan_add_stream(struct plan_builder *builder, struct part stream, part_id input);
part_id plan_send(struct plan_builder *builder, uint32_t from, uint32_t to, int64_t bytes,
                  part_id input);
part_id plan_add_gate(struct plan_builder *builder, bool waits_for_all);
void plan_feed(struct plan_builder *builder, part_id input, part_id gate);

/* What has reached the lower level of the two. */
part_id plan_join(struct plan_builder *builder, part_id one, part_id other);

/* Zeroed numbers that last until plan_finish; NULL when memory is short. */
uint32_t *plan_scratch(struct plan_builder *builder, size_t count);

/* Releases the builder. False if memory was short. */
bool plan_finish(struct plan_builder *builder, struct plan *plan, struct arena *arena);
