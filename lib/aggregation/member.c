/* A host's part in a reduction: it sends its operands, and checks every result that comes back. */
#include "aggregation/group.h"
#include "wire/opcode.h"

enum {
    QUERIES_AT_A_TIME = 16,
    MOST_DOUBLINGS = 6,
    MOST_SILENCES = 100, /* with unlimited retries, a dead link would hold the run for ever */
};

enum duty {
    NO_DUTY,
    QUERY,
    RESEND,
};

struct errand {
    picos asked_at;
    int doublings; /* of its wait, for the queries that have brought no result */
    enum duty duty;
    bool has_result;
};

static struct errand *errand_of(const struct member *member, int64_t segment)
{
    return &member->errands[segment % member->group->window];
}

static void set_duty(struct member *member, struct errand *errand, enum duty duty)
{
    member->errands_due += (duty != NO_DUTY) - (errand->duty != NO_DUTY);
    errand->duty = duty;
}

static void review_turn(struct member *member)
{
    if (member->errands_due ||
        member->unsent < MIN(member->end, member->done + member->group->window))
        arbiter_join(member->nic, &member->turn, member->group->priority);
    else
        arbiter_leave(member->nic, &member->turn);
}

static void kick(struct member *member, picos now)
{
    nic_enter(member->nic);
    review_turn(member);
    nic_leave(member->nic, now);
}

static int64_t first_element(const struct group *group, int64_t segment)
{
    return segment * (group->segment_bytes / datatype_bytes(group->arithmetic.type));
}

static uint32_t length_of(const struct member *member, int64_t segment)
{
    int64_t whole = member->group->segment_bytes;
    return (uint32_t)MIN(whole, member->bytes - (segment - member->first) * whole);
}

static struct frame *next_frame(struct turn *turn, picos now)
{
    struct member *member = CONTAINER_OF(turn, struct member, turn);
    struct group *group = member->group;
    int64_t segment = member->errands_due ? member->done : member->unsent++;
    while (member->errands_due && errand_of(member, segment)->duty == NO_DUTY)
        segment++;
    struct errand *errand = errand_of(member, segment);
    enum duty duty = errand->duty;
    uint32_t length = duty == QUERY ? 0 : length_of(member, segment);
    set_duty(member, errand, NO_DUTY);
    *errand =
        duty == NO_DUTY
            ? (struct errand){.asked_at = -group->round_trip}
            : (struct errand){now, duty == QUERY ? MIN(errand->doublings + 1, MOST_DOUBLINGS) : 0};
    review_turn(member);
    if (!event_is_pending(&member->timer))
        event_arm(&member->timer, now + member->patience);

    struct frame *frame = group_new_frame(
        group, &member->nic->port, duty == QUERY ? OPCODE_RESULTS_QUERY : OPCODE_OPERANDS, segment,
        operands_of(&group->operands, member->index, first_element(group, segment)), length, now);
    group->wire_bytes += frame ? wire_bytes(frame->length) : 0;
    group->queries += duty == QUERY;
    *(duty == RESEND ? &group->resent_bytes : &member->sent_bytes) += length;
    member->nic->counters[NIC_RETRANSMITTED_BYTES] += duty == RESEND ? length : 0;
    return frame;
}

/* Of each missing result before `end`, unless an answer could still be on its way. */
static void ask_after(struct member *member, int64_t end, bool backs_off, picos now)
{
    for (int64_t segment = member->done; segment < end; segment++) {
        struct errand *errand = errand_of(member, segment);
        if (!errand->has_result && errand->duty == NO_DUTY &&
            now - errand->asked_at >= member->group->round_trip
                                          << (backs_off ? errand->doublings : 0))
            set_duty(member, errand, QUERY);
    }
}

static void be_patient_anew(struct member *member)
{
    member->patience = 2 * member->group->round_trip;
    member->failures = 0;
}

/* Its patience doubles up to the NIC's timeout, and only then does silence cost a retry. */
static void time_out(struct event *event, picos now)
{
    struct member *member = CONTAINER_OF(event, struct member, timer);
    const struct nic_settings *settings = member->nic->settings;
    picos longest = MAX(MIN(settings->timeout, SECOND), 2 * member->group->round_trip);
    bool may_heal = settings->retries == UNLIMITED && now < member->group->last_hope;
    if (member->patience >= longest && !may_heal &&
        member->failures++ >= MIN(settings->retries, MOST_SILENCES)) {
        member->group->failed(member->group->owner, now);
        return;
    }
    member->patience = MIN(2 * member->patience, longest);
    event_arm(event, now + member->patience);
    ask_after(member, MIN(member->unsent, member->done + QUERIES_AT_A_TIME), false, now);
    kick(member, now);
}

static void finish_round(struct member *member, picos now)
{
    struct participant *participant = member->participant;
    member->participant = NULL;
    participant->free_time = member->group->free_time[member->round++ % 2];
    participant->done(participant, now);
}

static void take_results(struct member *member, const struct frame *frame, int64_t segment,
                         picos now)
{
    struct group *group = member->group;
    uint32_t length = length_of(member, segment);
    size_t count = length / datatype_bytes(group->arithmetic.type);
    group->checked_elements += (int64_t)count;
    group->wrong_elements +=
        (int64_t)(frame->headers.payload_length != length
                      ? count
                      : operands_count_wrong(&group->operands, first_element(group, segment),
                                             frame->bytes + frame->headers.payload_offset, count));
    member->nic->counters[NIC_DELIVERED_BYTES] += length;
    errand_of(member, segment)->has_result = true;
    set_duty(member, errand_of(member, segment), NO_DUTY);
    member->latest = MAX(member->latest, segment);
    while (member->done < member->unsent && errand_of(member, member->done)->has_result)
        member->done++;
    be_patient_anew(member);
    if (member->done < member->unsent)
        event_arm(&member->timer, now + member->patience);
    else
        event_cancel(&member->timer);
    ask_after(member, member->latest, true, now);
    if (member->done == member->end)
        finish_round(member, now);
}

static void receive(struct nic *nic, struct frame *frame, picos now)
{
    struct member *member = nic->members;
    while (member->group->number != frame->headers.roce.queue_pair)
        member = member->next;
    if (!group_admits(&nic->port, frame, now))
        return;
    int64_t segment = sequence_of(frame->headers.roce.psn, member->done);
    uint8_t opcode = frame->headers.roce.opcode;
    if (segment >= member->done && segment < member->unsent &&
        !errand_of(member, segment)->has_result) {
        member->failures = 0;
        if (opcode == OPCODE_RESULTS)
            take_results(member, frame, segment, now);
        else if (opcode == OPCODE_OPERANDS_MISSING)
            set_duty(member, errand_of(member, segment), RESEND);
    }
    frame_free(nic_pool(nic), frame);
    kick(member, now);
}

static void enter(struct offload *offload, uint32_t index, int64_t bytes,
                  struct participant *participant, picos now)
{
    struct group *group = CONTAINER_OF(offload, struct group, offload);
    struct member *member = &group->members[index];
    picos *free_time = &group->free_time[member->round % 2];
    *free_time = MAX(*free_time, participant->free_time);
    member->participant = participant;
    member->bytes = roundup(bytes, datatype_bytes(group->arithmetic.type));
    member->first = member->end;
    member->end += howmany(member->bytes, group->segment_bytes);
    be_patient_anew(member);
    kick(member, now);
}

/* Numbers go on from beyond any that was used, so what is still in the fabric is stale. */
static void abandon(struct offload *offload)
{
    struct group *group = CONTAINER_OF(offload, struct group, offload);
    int64_t unused = 0;
    for (uint32_t i = 0; i < group->member_count; i++)
        unused = MAX(unused, group->members[i].unsent);
    for (struct member *member = group->members; member < group->members + group->member_count;
         member++) {
        for (int64_t segment = member->done; segment < member->unsent; segment++)
            set_duty(member, errand_of(member, segment), NO_DUTY);
        member->done = member->unsent = member->end = member->latest = unused;
        member->round = 0;
        member->participant = NULL;
        event_cancel(&member->timer);
        review_turn(member);
    }
}

bool group_is_busy(const struct group *group)
{
    for (uint32_t i = 0; i < group->member_count; i++)
        if (!group->members[i].participant)
            return false;
    return true;
}

bool members_start(struct group *group, struct arena *arena)
{
    struct shard *shard = group->members->nic->port.link.shard;
    for (uint32_t i = 0; i < group->member_count; i++) {
        struct member *member = &group->members[i];
        struct nic *nic = member->nic;
        *member = (struct member){group,
                                  nic->members,
                                  nic,
                                  i,
                                  .turn.next = next_frame,
                                  .errands = ARENA_ARRAY(arena, struct errand, group->window)};
        event_init(&member->timer, &shard->events, time_out);
        if (!member->errands)
            return false;
        nic->members = member;
        nic->receive_from_tree = receive;
    }
    group->offload = (struct offload){enter, abandon}; /* only whole members can be abandoned */
    return shard_reserve_events(shard);
}
