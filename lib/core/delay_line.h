/* Frames that each come out at their own `time`. However many wait, one event is pending. */
#pragma once

#include "core/event.h"
#include "core/frame.h"

typedef void frame_handler(void *context, struct frame *frame, picos now);

struct delay_line {
    struct event event;
    struct frame_queue frames;
    frame_handler *deliver;
    void *context;
};

void delay_line_init(struct delay_line *line, struct event_queue *events, frame_handler *deliver,
                     void *context);

/* Undoes any choice of a special handler for its event. */
void delay_line_keep_in_step(struct delay_line *line);

/* For a frame that is due no earlier than any already in the line. */
static inline void delay_line_push(struct delay_line *line, struct frame *frame)
{
    if (!line->frames.head)
        event_arm(&line->event, frame->time);
    frame_queue_push(&line->frames, frame);
}

/* For its event's handler: takes out the frame that is due. */
static inline struct frame *delay_line_take(struct delay_line *line)
{
    struct frame *frame = frame_queue_pop(&line->frames);
    const struct frame *next = line->frames.head;
    if (next) {
        frame_prefetch_in_turn(next);
        event_arm(&line->event, next->time);
    }
    return frame;
}

/* For any frame. Frames due together keep the order in which they came. */
void delay_line_insert(struct delay_line *line, struct frame *frame);
