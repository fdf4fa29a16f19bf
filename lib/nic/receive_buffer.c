#include "nic/receive_buffer.h"

#include "nic/nic.h"
#include "wire/opcode.h"

static void send_pause(struct nic *nic, unsigned priorities, uint16_t quanta, picos now)
{
    struct pause pause = pause_for(priorities, quanta);
    port_send_pause(&nic->port, &pause, now);
}

static void send_xoff(struct event *refresh, picos now)
{
    struct nic *nic = CONTAINER_OF(refresh, struct nic, buffer.refresh);
    const struct pause_policy *policy = &nic->buffer.policy;
    if (policy->refresh != NEVER)
        event_arm(refresh, now + policy->refresh);
    send_pause(nic, nic->buffer.pausing, policy->quanta, now);
}

static void resume(struct nic *nic, picos now)
{
    event_cancel(&nic->buffer.refresh);
    send_pause(nic, nic->buffer.pausing, 0, now);
    nic->buffer.pausing = 0;
}

static void release(struct nic *nic, picos now)
{
    struct receive_buffer *buffer = &nic->buffer;
    buffer->used -= buffer->draining;
    buffer->draining = 0;
    if (buffer->pausing && buffer->used <= MAX(buffer->threshold - buffer->policy.xon_offset, 0))
        resume(nic, now);
}

/* Only what the transport accepts crosses to the host. What it discards takes no time. */
static void drain(struct event *event, picos now)
{
    struct nic *nic = CONTAINER_OF(event, struct nic, buffer.drained);
    struct receive_buffer *buffer = &nic->buffer;
    for (release(nic, now); buffer->frames.head; release(nic, now)) {
        struct frame *frame = frame_queue_pop(&buffer->frames);
        int64_t before = nic->bytes_to_host;
        buffer->draining = stored_bytes(frame->length);
        nic_handle(nic, frame, now);
        if (nic->bytes_to_host > before) {
            event_arm(event, now + time_of_bytes(nic->bytes_to_host - before,
                                                 nic->settings->receive.drain));
            return;
        }
    }
}

OUT_OF_LINE void receive_buffer_admit(struct nic *nic, struct frame *frame, picos now)
{
    struct receive_buffer *buffer = &nic->buffer;
    const struct headers *headers = &frame->headers;
    /* An ACK waits like any other frame: it may not overtake a READ's responses. */
    if ((headers->layers & LAYER_ROCE) &&
        (headers->roce.opcode == OPCODE_CNP || headers->roce.opcode == OPCODE_GRANT)) {
        nic_handle(nic, frame, now);
        return;
    }
    unsigned lossless = buffer->policy.lossless & 1U << classify(nic->classes, headers);
    int64_t used = buffer->used + stored_bytes(frame->length);
    if (used > (lossless ? nic->settings->receive.buffer : buffer->threshold)) {
        drop_frame(&nic->port.refused, DROP_NIC_BUFFER, nic_pool(nic), frame, now);
        return;
    }
    buffer->used = used;
    buffer->peak = MAX(buffer->peak, used);
    frame_queue_push(&buffer->frames, frame);
    /* They share one headroom, so all must stop together. */
    if (used > buffer->threshold && !buffer->pausing) {
        buffer->pausing = buffer->policy.lossless;
        send_xoff(&buffer->refresh, now);
    }
    if (!event_is_pending(&buffer->drained))
        drain(&buffer->drained, now);
}

static void take_policy(struct nic *nic, struct pause_policy policy)
{
    int64_t size = nic->settings->receive.buffer;
    nic->buffer.policy = policy;
    nic->buffer.threshold = size - (policy.lossless ? MIN(policy.headroom, size / 2) : 0);
}

void receive_buffer_init(struct nic *nic, struct pause_policy policy)
{
    struct receive_buffer *buffer = &nic->buffer;
    struct event_queue *events = port_events(&nic->port);
    *buffer = (struct receive_buffer){0};
    take_policy(nic, policy);
    event_init(&buffer->drained, events, drain);
    event_init(&buffer->refresh, events, send_xoff);
}

void receive_buffer_change(struct nic *nic, struct pause_policy policy, picos now)
{
    take_policy(nic, policy);
    if (nic->buffer.pausing & ~policy.lossless)
        resume(nic, now);
}
