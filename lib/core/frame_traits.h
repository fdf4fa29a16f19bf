/* What a RoCE frame's opcode says of it. */
#pragma once

#include "core/frame.h"
#include "wire/opcode.h"

static inline unsigned frame_traits(const struct frame *frame)
{
    return opcodes[frame->headers.roce.opcode].traits;
}

/* Requests and READ responses. Only these are paced, and answered with CNPs. */
static inline bool frame_carries_work(const struct frame *frame)
{
    return frame_traits(frame) & (OPCODE_REQUEST | OPCODE_READ);
}

static inline bool frame_is_nak(const struct frame *frame)
{
    return (frame_traits(frame) & OPCODE_AETH) && syndrome_is_nak(frame->headers.roce.syndrome);
}
