#include "core/delay_line.h"

static void release_first(struct event *event, picos now)
{
    struct delay_line *line = CONTAINER_OF(event, struct delay_line, event);
    line->deliver(line->context, delay_line_take(line), now);
}

void delay_line_keep_in_step(struct delay_line *line)
{
    line->event.handler = release_first;
}

void delay_line_init(struct delay_line *line, struct event_queue *events, frame_handler *deliver,
                     void *context)
{
    *line = (struct delay_line){.deliver = deliver, .context = context};
    event_init(&line->event, events, release_first);
}

OUT_OF_LINE void delay_line_insert(struct delay_line *line, struct frame *frame)
{
    if (!line->frames.head || line->frames.tail->time <= frame->time) {
        delay_line_push(line, frame);
        return;
    }
    struct frame **place = &line->frames.head;
    while ((*place)->time <= frame->time)
        place = &(*place)->next;
    frame->next = *place;
    *place = frame;
    event_arm(&line->event, line->frames.head->time);
}
