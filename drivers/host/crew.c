#include "host/crew.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fabric/course.h"
#include "fabric/placement.h"
#include "host/wall_clock.h"

enum {
    /* Fewer in a window take less time than handing a shard to another core. */
    EVENTS_WORTH_SHARING = 24,
    /* Waking a worker is a system call, which so many events make small. */
    EVENTS_WORTH_WAKING = 1024,
    SPIN_NANOSECONDS = 100000,
    SPINS_BETWEEN_LOOKS = 64, /* at the clock */
};

enum job_state {
    JOB_NONE,
    JOB_OFFERED,
    JOB_TAKEN,
    JOB_DISMISSED,
};

/* A shard, and the worker whose own it is. */
struct member {
    _Alignas(64) atomic_uint state; /* enum job_state */
    atomic_bool sleeps, is_awaited;
    unsigned handled; /* in the shard's last window */
    uint64_t events;  /* all that the worker has handled */
    struct crew *crew;
    struct shard *shard;
    pthread_t thread;
};

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void wake(struct member *member)
{
    syscall(SYS_futex, &member->state, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* Spins at first, because a window is often over in microseconds. It may return early. */
static void await_change(struct member *member, enum job_state from, atomic_bool *sleeps)
{
    const struct crew_habits *habits = &member->crew->habits;
    int64_t end = 0;
    for (unsigned spins = 1; !habits->is_crowded; spins++) {
        if (atomic_load(&member->state) != from)
            return;
        relax();
        if (spins % SPINS_BETWEEN_LOOKS || habits->never_sleeps)
            continue;
        int64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
        if (!end)
            end = now + SPIN_NANOSECONDS;
        else if (now > end)
            break;
    }
    atomic_store(sleeps, true);
    if (atomic_load(&member->state) == from)
        syscall(SYS_futex, &member->state, FUTEX_WAIT_PRIVATE, from, NULL);
    atomic_store(sleeps, false);
}

/* Does the job for a shard, unless another has taken it. */
static void try_job(struct member *member, struct member *doer)
{
    unsigned offered = JOB_OFFERED;
    if (!atomic_compare_exchange_strong(&member->state, &offered, JOB_TAKEN))
        return;
    member->crew->job(member, doer);
    atomic_store(&member->state, JOB_NONE);
    if (atomic_load(&member->is_awaited))
        wake(member);
}

static void *serve(void *argument)
{
    struct member *member = argument;
    const struct crew_habits *habits = &member->crew->habits;
    pthread_setname_np(pthread_self(), "rocelab-worker");
    if (habits->enlist)
        habits->enlist(member->shard->index);
    for (unsigned state; (state = atomic_load(&member->state)) != JOB_DISMISSED;) {
        if (state == JOB_OFFERED)
            try_job(member, member);
        else
            await_change(member, state, &member->sleeps);
    }
    if (habits->discharge)
        habits->discharge(habits->context);
    return NULL;
}

static struct member *take_member(const struct crew *crew, uint64_t *shards)
{
    struct member *member = &crew->members[__builtin_ctzll(*shards)];
    *shards &= *shards - 1;
    return member;
}

/* Returns when the job has been done for each of `shards`. The first of them is the caller's. */
static void share(struct crew *crew, void (*job)(struct member *, struct member *), uint64_t shards,
                  bool wakes)
{
    struct member *first = take_member(crew, &shards);
    crew->job = job;
    for (uint64_t left = shards; left;) {
        struct member *member = take_member(crew, &left);
        atomic_store(&member->state, JOB_OFFERED);
        if (wakes && atomic_load(&member->sleeps))
            wake(member);
    }
    job(first, crew->members);
    for (uint64_t left = shards; left;)
        try_job(take_member(crew, &left), crew->members);
    while (shards)
        for (struct member *member = take_member(crew, &shards);
             atomic_load(&member->state) == JOB_TAKEN;)
            await_change(member, JOB_TAKEN, &member->is_awaited);
}

static void run_shard(struct member *member, struct member *doer)
{
    member->handled = shard_run_in_company(member->shard, member->crew->until);
    doer->events += member->handled;
}

static void collect(struct member *member, struct member *doer)
{
    (void)doer;
    for (uint64_t senders = member->crew->senders; senders;)
        shard_collect(member->shard, take_member(member->crew, &senders)->shard);
}

static unsigned run_side_by_side(struct crew *crew, uint64_t shards)
{
    unsigned handled = 0;
    uint64_t addressees = 0;
    crew->since_waking += crew->last_handled;
    bool wakes = crew->since_waking >= EVENTS_WORTH_WAKING;
    if (wakes)
        crew->since_waking = 0;
    crew->senders = shards;
    share(crew, run_shard, shards, wakes);
    while (shards) {
        const struct member *member = take_member(crew, &shards);
        handled += member->handled;
        addressees |= member->shard->addressees;
    }
    if (addressees)
        share(crew, collect, addressees, false);
    return handled;
}

static unsigned run_in_turn(const struct crew *crew, uint64_t shards)
{
    unsigned handled = 0;
    while (shards)
        handled += shard_run(take_member(crew, &shards)->shard, crew->until, UINT_MAX);
    return handled;
}

static unsigned run_window(struct crew *crew, picos until)
{
    uint64_t shards = 0;
    for (uint32_t i = 0; i < crew->fabric->shard_count; i++)
        shards |= (uint64_t)(shard_next_event(&crew->fabric->shards[i]) <= until) << i;
    crew->until = until;
    bool is_shared = (shards & (shards - 1)) && crew->last_handled >= EVENTS_WORTH_SHARING;
    crew->last_handled = is_shared ? run_side_by_side(crew, shards) : run_in_turn(crew, shards);
    picos *now = &crew->fabric->shards[0].events.now;
    while (shards) {
        const struct shard *shard = take_member(crew, &shards)->shard;
        *now = MAX(*now, shard->events.now);
    }
    return crew->last_handled;
}

unsigned crew_run_windows(struct crew *crew, picos until, unsigned budget)
{
    unsigned handled = 0;
    for (picos next; handled < budget && (next = course_next_event(crew->fabric)) <= until;)
        handled += run_window(crew, next + MIN(crew->window - 1, until - next));
    return handled;
}

uint32_t crew_count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) ? UINT32_MAX : (uint32_t)CPU_COUNT(&cores);
}

/* Signals are for worker 0, whose sleep they must end. */
static int start_thread(struct member *member)
{
    pthread_attr_t attributes;
    sigset_t signals;
    sigfillset(&signals);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &signals);
    int error = pthread_create(&member->thread, &attributes, serve, member);
    pthread_attr_destroy(&attributes);
    return error;
}

int crew_start(struct crew *crew, struct fabric *fabric, struct crew_habits habits,
               struct problem *problem)
{
    uint32_t count = fabric->shard_count;
    *crew = (struct crew){.fabric = fabric, .habits = habits, .started = 1};
    if (count == 1)
        return 0;
    crew->window = placement_window(fabric);
    crew->members = ARENA_ARRAY(&fabric->arena, struct member, count);
    if (!crew->members)
        return FAIL_NO_MEMORY(problem);
    for (uint32_t i = 0; i < count; i++) {
        crew->members[i].crew = crew;
        crew->members[i].shard = &fabric->shards[i];
    }
    for (; crew->started < count; crew->started++) {
        int error = start_thread(&crew->members[crew->started]);
        if (error)
            return FAIL(problem, "--workers: cannot start a thread (%s); ask for fewer",
                        strerror(error));
    }
    return 0;
}

uint64_t crew_events_of(const struct crew *crew, uint32_t worker)
{
    return crew->members[worker].events;
}

void crew_stop(struct crew *crew)
{
    for (; crew->started > 1; crew->started--) {
        struct member *member = &crew->members[crew->started - 1];
        atomic_store(&member->state, JOB_DISMISSED);
        wake(member);
        pthread_join(member->thread, NULL);
    }
}
