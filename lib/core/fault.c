#include "core/fault.h"

/*
 * Gilbert's two-state chain. A burst ends with probability 1/burst at each frame, and begins as
 * often as makes the long-run share `loss`.
 */
static bool lost_by_chance(struct fault *fault)
{
    double loss = fault->settings->loss;
    double burst = fault->settings->burst;
    if (burst <= 1 || loss >= 1)
        return random_chance(&fault->random, loss);
    double change = fault->in_burst ? 1 / burst : loss / (burst * (1 - loss));
    if (random_chance(&fault->random, change))
        fault->in_burst = !fault->in_burst;
    return fault->in_burst;
}

static bool lost_by_number(struct fault *fault)
{
    const struct fault_settings *settings = fault->settings;
    const struct number_list *list = &settings->drop;
    while (fault->next_listed < list->count && list->numbers[fault->next_listed] < fault->seen)
        fault->next_listed++;
    return (fault->next_listed < list->count && list->numbers[fault->next_listed] == fault->seen) ||
           (settings->drop_every && fault->seen % settings->drop_every == 0);
}

static bool is_marked(struct fault *fault, const struct frame *frame)
{
    if (!random_chance(&fault->random, fault->settings->mark))
        return false;
    bool is_capable = (frame->headers.tos & ECN_MASK) != ECN_NOT_ECT;
    fault->unmarkable += !is_capable;
    return is_capable;
}

static bool disturb(struct fault *fault, const struct frame *frame, struct fate *fate)
{
    const struct fault_settings *settings = fault->settings;
    bool corrupted = random_chance(&fault->random, settings->corrupt);
    bool duplicated = random_chance(&fault->random, settings->duplicate);
    bool held = random_chance(&fault->random, settings->reorder);
    bool marked = is_marked(fault, frame);
    if (corrupted) {
        fate->corrupted = true;
        fate->corrupt_at = random_next(&fault->random);
    }
    fate->duplicated |= duplicated;
    fate->marked |= marked;
    fate->delay += settings->delay;
    if (held)
        fate->held += settings->reorder_delay;
    if (settings->jitter)
        fate->jitter += (picos)random_below(&fault->random, (uint64_t)settings->jitter + 1);
    return corrupted || duplicated || held || marked || settings->jitter || settings->delay ||
           fault->slows;
}

static bool concerns(struct fault *fault, const struct headers *headers,
                     const struct packet_place *place)
{
    if (!(headers->layers & LAYER_ROCE))
        return fault->settings->only == FAULT_ON_ALL && !fault->is_aimed;
    return !fault->is_aimed ||
           aim_selects(&fault->settings->aim, &headers->roce, place, &fault->tally);
}

struct fate faults_judge(struct fault *faults, struct queue_pair_log *log,
                         const struct frame *frame, picos now)
{
    struct packet_place place = {0};
    if (log && (frame->headers.layers & LAYER_ROCE))
        place = queue_pair_log_enter(log, &frame->headers);
    struct fate fate = {.reason = DROP_INJECTED};
    for (struct fault *fault = faults; fault; fault = fault->next) {
        const struct fault_settings *settings = fault->settings;
        if (!concerns(fault, &frame->headers, &place))
            continue;
        fault->seen++;
        if (!fault_is_active(settings, now))
            continue;
        bool by_chance = lost_by_chance(fault);
        if (settings->down || by_chance || lost_by_number(fault)) {
            fate.lost = true;
            if (settings->down)
                fate.reason = DROP_LINK_DOWN;
            fault->fired++;
        } else if (!(frame->headers.layers & LAYER_PAUSE)) {
            /* A pause crosses one cable: it can be lost, but nothing repeats or overtakes it. */
            fault->fired += disturb(fault, frame, &fate);
        }
    }
    return fate;
}

int64_t faults_rate(const struct fault *faults, picos now)
{
    int64_t rate = UNLIMITED;
    for (const struct fault *fault = faults; fault; fault = fault->next)
        if (fault->slows && fault_is_active(fault->settings, now))
            rate = MIN(rate, fault->settings->rate);
    return rate;
}

bool faults_have_outage(const struct fault *faults, picos now)
{
    for (const struct fault *fault = faults; fault; fault = fault->next)
        if (fault_is_active(fault->settings, now) && fault_is_outage(fault->settings))
            return true;
    return false;
}

picos faults_slowed_time(const struct fault *faults, const struct frame *frame, picos now)
{
    int64_t rate = faults_rate(faults, now);
    return rate == UNLIMITED ? 0 : time_of_bytes(wire_bytes(frame->length), rate);
}

picos fault_next_change(const struct fault_settings *settings, picos now)
{
    if (now < settings->start)
        return settings->start;
    picos next = NEVER;
    if (settings->period) {
        picos phase = (now - settings->start) % settings->period;
        picos wait = (phase < settings->duration ? settings->duration : settings->period) - phase;
        next = wait < TIME_END - now ? now + wait : NEVER;
    }
    if (next < settings->end)
        return next;
    return fault_is_active(settings, now) ? settings->end : NEVER;
}

bool fault_is_on_all_frames(const struct fault_settings *settings)
{
    return settings->only == FAULT_ON_ALL && !aim_is_set(&settings->aim);
}

bool fault_is_outage(const struct fault_settings *settings)
{
    return settings->down && fault_is_on_all_frames(settings);
}

bool fault_loses_all_from(const struct fault_settings *settings, picos time)
{
    return (settings->down || settings->loss >= 1 || settings->drop_every == 1) &&
           fault_is_on_all_frames(settings) && settings->start <= time && settings->end == NEVER &&
           (!settings->period || settings->duration >= settings->period);
}

static bool loses(const struct fault_settings *settings)
{
    return settings->loss > 0 || settings->drop_every || settings->drop.count || settings->down;
}

bool fault_has_effect(const struct fault_settings *settings)
{
    return loses(settings) || settings->rate || settings->corrupt > 0 || settings->mark > 0 ||
           settings->pause_storm || fault_longest_delay(settings, 1);
}

bool fault_can_lose_pauses(const struct fault_settings *settings)
{
    return loses(settings) && fault_is_on_all_frames(settings);
}

picos fault_longest_delay(const struct fault_settings *settings, picos frame_time)
{
    return settings->jitter + settings->delay +
           (settings->reorder > 0 ? settings->reorder_delay : 0) +
           (settings->duplicate > 0 ? frame_time : 0);
}
