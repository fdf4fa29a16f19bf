#include "nic/arbiter.h"

#include "nic/transport.h"

void arbiter_init(struct arbiter *arbiter, unsigned strict, int32_t quantum)
{
    *arbiter = (struct arbiter){.strict = strict, .quantum = quantum};
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        TAILQ_INIT(&arbiter->lines[priority]);
}

static void note_arrival(struct nic *nic, unsigned priority)
{
    nic->arbiter.waiting |= 1U << priority;
    nic->port.waiting |= 1U << priority;
}

static void note_departure(struct nic *nic, unsigned priority)
{
    struct arbiter *arbiter = &nic->arbiter;
    if (arbiter->first[priority].head || !TAILQ_EMPTY(&arbiter->lines[priority]))
        return;
    arbiter->waiting &= ~(1U << priority);
    nic->port.waiting = arbiter->waiting | nic->stacks_waiting;
}

void arbiter_leave(struct nic *nic, struct turn *turn)
{
    if (!turn->waits)
        return;
    TAILQ_REMOVE(&nic->arbiter.lines[turn->priority], turn, line);
    turn->waits = false;
    nic->arbiter.turns--;
    note_departure(nic, turn->priority);
}

void arbiter_join(struct nic *nic, struct turn *turn, uint8_t priority)
{
    if (turn->waits && turn->priority == priority)
        return;
    arbiter_leave(nic, turn);
    *turn = (struct turn){
        .credit = nic->arbiter.quantum, .priority = priority, .waits = true, .next = turn->next};
    TAILQ_INSERT_TAIL(&nic->arbiter.lines[priority], turn, line);
    nic->arbiter.turns++;
    note_arrival(nic, priority);
}

void arbiter_send_first(struct nic *nic, struct frame *frame)
{
    frame_queue_push(&nic->arbiter.first[frame->priority], frame);
    note_arrival(nic, frame->priority);
}

static unsigned pick_priority(struct arbiter *arbiter, unsigned ready)
{
    if (ready & arbiter->strict)
        return 31 - (unsigned)__builtin_clz(ready & arbiter->strict);
    unsigned later = ready & ~1U << arbiter->last_priority;
    return arbiter->last_priority = (unsigned)__builtin_ctz(later ? later : ready);
}

OUT_OF_LINE static struct frame *next_of_stacks(struct nic *nic, unsigned ready, picos now)
{
    bool is_systems_turn = nic->system && (nic->system->waiting & ready) &&
                           (nic->system_goes_next || !(nic->stack->waiting & ready));
    struct nic_stack *stack = is_systems_turn ? nic->system : nic->stack;
    nic->system_goes_next = !is_systems_turn;
    return stack->next(stack, ready, now);
}

static struct frame *take_turn(struct nic *nic, struct turn *turn, picos now)
{
    unsigned bit = 1U << turn->priority;
    if (RARELY(turn->next))
        return turn->next(turn, now);
    if (turn != &nic->arbiter.of_stack[turn->priority])
        return qp_next_packet(CONTAINER_OF(turn, struct qp, turn), now);
    struct frame *frame = nic->stacks_waiting & bit ? next_of_stacks(nic, bit, now) : NULL;
    if (!(nic->stacks_waiting & bit))
        arbiter_leave(nic, turn);
    return frame;
}

/* Surplus round robin: a turn may overdraw its credit, and the next one pays. */
static struct frame *serve_line(struct nic *nic, unsigned priority, picos now)
{
    struct arbiter *arbiter = &nic->arbiter;
    struct turn *turn = TAILQ_FIRST(&arbiter->lines[priority]);
    struct frame *frame = turn->credit > 0 ? take_turn(nic, turn, now) : NULL;
    if (frame)
        turn->credit -= (int32_t)wire_bytes(frame->length);
    if (turn->waits && turn->credit <= 0) {
        turn->credit += arbiter->quantum;
        if (!TAILQ_NEXT(turn, line))
            return frame;
        TAILQ_REMOVE(&arbiter->lines[turn->priority], turn, line);
        TAILQ_INSERT_TAIL(&arbiter->lines[turn->priority], turn, line);
    }
    return frame;
}

struct frame *arbiter_next(struct nic *nic, unsigned ready, picos now)
{
    struct arbiter *arbiter = &nic->arbiter;
    if (!(ready & arbiter->waiting))
        return next_of_stacks(nic, ready, now);
    for (unsigned theirs = ready & nic->stacks_waiting; RARELY(theirs);) {
        unsigned priority = take_lowest_bit(&theirs);
        arbiter_join(nic, &arbiter->of_stack[priority], (uint8_t)priority);
    }
    unsigned priority = pick_priority(arbiter, ready);
    if (!arbiter->first[priority].head)
        return serve_line(nic, priority, now);
    struct frame *frame = frame_queue_pop(&arbiter->first[priority]);
    if (frame->target)
        *(struct frame **)frame->target = NULL;
    note_departure(nic, priority);
    return frame;
}
