#include "fiber.h"

#include <ucontext.h>

#include "endpoint.h"

static ucontext_t inside, outside;
static struct event turn;
static bool waits;

static void resume(struct event *event, picos now)
{
    (void)event;
    (void)now;
    waits = false;
    swapcontext(&outside, &inside);
}

void fiber_start(struct shard *shard, void (*body)(void))
{
    static char stack[1 << 20];
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    inside.uc_link = &outside;
    makecontext(&inside, body, 0);
    event_init(&turn, &shard->events, resume);
    EXPECT(shard_reserve_events(shard), "memory is short");
    event_arm(&turn, 0);
}

picos fiber_now(void)
{
    return turn.queue->now;
}

void fiber_wait(void)
{
    waits = true;
    swapcontext(&inside, &outside);
}

void fiber_sleep(picos span)
{
    event_arm(&turn, fiber_now() + span);
    swapcontext(&inside, &outside);
}

void fiber_wake(picos now)
{
    if (waits)
        event_arm(&turn, now);
}
