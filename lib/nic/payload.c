/* Moves payload between frames and host memory. Keys are checked again at every touch. */
#include <string.h>

#include "nic/transport.h"

struct mover {
    const struct qp *qp;
    bool writes, failed;
    unsigned count;
    struct transfer transfers[MEMORY_BATCH];
};

static bool finish(struct mover *mover)
{
    struct host_memory *memory = mover->qp->domain->memory;
    if (mover->count && !mover->failed)
        mover->failed =
            !(mover->writes ? memory->write : memory->read)(memory, mover->transfers, mover->count);
    mover->count = 0;
    return !mover->failed;
}

static const struct domain *domain_of(const struct qp *qp, const struct work *work)
{
    return work && work->domain ? work->domain : qp->domain;
}

static void add(struct mover *mover, struct extent extent, uint64_t offset, uint8_t *bytes,
                uint32_t length)
{
    const struct qp *qp = mover->qp;
    if (extent.work && extent.work->inline_bytes) {
        memcpy(bytes, extent.work->inline_bytes + offset, length);
        return;
    }
    for (uint32_t i = 0; i < extent.count && length; i++) {
        struct segment segment = extent.segments[i];
        if (offset >= segment.length) {
            offset -= segment.length;
            continue;
        }
        segment.address += offset;
        segment.length = MIN(length, segment.length - (uint32_t)offset);
        const struct region *region =
            region_allowing(&qp->nic->regions, domain_of(qp, extent.work), segment, extent.access);
        if (!region)
            break;
        if (mover->count == MEMORY_BATCH)
            finish(mover);
        mover->transfers[mover->count++] = (struct transfer){
            region->host_address + (segment.address - region->address), bytes, segment.length};
        bytes += segment.length;
        length -= segment.length;
        offset = 0;
    }
    mover->failed |= length != 0;
}

static bool move(const struct qp *qp, bool writes, struct extent extent, uint64_t offset,
                 void *bytes, uint32_t length)
{
    if (!qp->domain->memory)
        return true;
    struct mover mover = {.qp = qp, .writes = writes};
    add(&mover, extent, offset, bytes, length);
    return finish(&mover);
}

bool payload_read(const struct qp *qp, struct extent from, uint64_t offset, void *bytes,
                  uint32_t length)
{
    return move(qp, false, from, offset, bytes, length);
}

bool payload_write(const struct qp *qp, struct extent to, uint64_t offset, void *bytes,
                   uint32_t length)
{
    qp->nic->bytes_to_host += length;
    return move(qp, true, to, offset, bytes, length);
}

enum work_status payload_check(const struct qp *qp, struct work *work, unsigned access)
{
    int64_t length = 0;
    work->length = 0;
    if (RARELY(work->refusal != WORK_OK))
        return work->refusal;
    if (work->segment_count > WORK_MOST_SEGMENTS)
        return WORK_LOCAL_OPERATION_ERROR;
    for (uint32_t i = 0; i < work->segment_count; i++) {
        struct segment segment = work->segments[i];
        if (segment.length && !work->inline_bytes &&
            !region_allowing(&qp->nic->regions, domain_of(qp, work), segment, access))
            return WORK_LOCAL_PROTECTION_ERROR;
        length += segment.length;
    }
    /* A receive may have more room than any message needs. */
    work->length = (uint32_t)MIN(length, LONGEST_MESSAGE);
    return length > LONGEST_MESSAGE && !work->is_receive ? WORK_LOCAL_LENGTH_ERROR : WORK_OK;
}

uint8_t *payload_of(const struct frame *frame)
{
    return frame->bytes ? frame->bytes + frame->headers.payload_offset : NULL;
}

bool payload_fill(struct qp *qp, struct batch *batch, struct extent from, uint64_t offset,
                  picos now)
{
    struct byte_store *store = nic_pool(qp->nic)->store;
    struct mover mover = {.qp = qp};
    struct batch unfilled = *batch;
    *batch = (struct batch){0};
    while (unfilled.frames.head) {
        struct frame *frame = batch_pop(qp, &unfilled);
        uint32_t length = frame->headers.payload_length;
        if (store->allocate(store, frame)) {
            add(&mover, from, offset, payload_of(frame), length);
            batch_push(qp, batch, frame);
        } else {
            drop_frame(&qp->nic->port.link.drops, DROP_NO_MEMORY, nic_pool(qp->nic), frame, now);
        }
        offset += length;
    }
    return finish(&mover);
}

void payload_defer(struct qp *qp, struct batch *batch, struct frame *frame, struct work *work,
                   uint32_t offset)
{
    bool is_placed = frame->flags & FRAME_PLACED;
    qp->nic->bytes_to_host += is_placed ? 0 : frame->headers.payload_length;
    if (!qp->domain->memory || is_placed) {
        qp_free_frame(qp, frame);
        return;
    }
    frame->target = work;
    frame->headers.roce.message_offset = offset;
    batch_push(qp, batch, frame);
}

OUT_OF_LINE static bool write_batch(struct qp *qp, struct batch *batch, struct segment write)
{
    struct mover mover = {.qp = qp, .writes = true};
    for (const struct frame *frame = batch->frames.head; frame; frame = frame->next) {
        struct extent to = frame->target ? extent_of(frame->target, ACCESS_LOCAL_WRITE)
                                         : (struct extent){&write, 1, ACCESS_REMOTE_WRITE};
        add(&mover, to, frame->headers.roce.message_offset, payload_of(frame),
            frame->headers.payload_length);
    }
    bool written = finish(&mover);
    batch_discard(qp, batch);
    return written;
}

bool payload_flush(struct qp *qp, struct batch *batch, struct segment write)
{
    return !batch->count || write_batch(qp, batch, write);
}

int64_t batch_room(const struct qp *qp, const struct batch *batch)
{
    int64_t in_nic = MOST_BATCHED_FRAMES - (int64_t)qp->nic->batched_frames;
    return MAX(MIN(MEMORY_BATCH - (int64_t)batch->count, in_nic), !batch->count);
}

void batch_push(struct qp *qp, struct batch *batch, struct frame *frame)
{
    frame_queue_push(&batch->frames, frame);
    batch->count++;
    qp->nic->batched_frames++;
}

struct frame *batch_pop(struct qp *qp, struct batch *batch)
{
    batch->count--;
    qp->nic->batched_frames--;
    return frame_queue_pop(&batch->frames);
}

OUT_OF_LINE void batch_discard(struct qp *qp, struct batch *batch)
{
    while (batch->frames.head)
        qp_free_frame(qp, batch_pop(qp, batch));
}
