#include "diagnosis/preflight.h"

#include "fabric/course.h"

enum {
    ENOUGH_FRAMES = 32,
};

static void survey_frame(struct survey *survey, const struct peer *peer,
                         const struct headers *headers, unsigned priority)
{
    unsigned traits = opcodes[headers->roce.opcode].traits;
    const struct scenario *scenario = peer->preflight->fabric->scenario;
    bool is_lossy = peer->edge->symptoms.lossy >> priority & 1;
    survey->frames++;
    survey->lossy_frames += is_lossy;
    if (is_lossy || !survey->lossy_frames) {
        survey->marking = marking_of(headers);
        survey->priority = priority;
    }
    if (!is_lossy && lossless_priorities(scenario_access_settings(scenario, peer->edge->host)) &&
        survey->lossless_priority < 0)
        survey->lossless_priority = (int)priority;
    if (!(traits & (OPCODE_REQUEST | OPCODE_READ)))
        return;
    survey->data_frames++;
    survey->unmarkable_frames += (headers->tos & ECN_MASK) == ECN_NOT_ECT;
    /* Only a packet that does not end its message is sure to be full. */
    if (!(traits & OPCODE_ENDS))
        survey->path_mtu = MAX(survey->path_mtu, headers->payload_length);
    else if (headers->payload_length > LARGEST_PATH_MTU / 2)
        survey->path_mtu = LARGEST_PATH_MTU;
}

/* The tally that the peer's next trial is for; NULL if it needs none. */
static struct trial_tally *open_tally(struct peer *peer)
{
    enum xoff_verdict verdict = trial_tally_verdict(&peer->own_priority);
    if (peer->survey.lossless_priority < 0)
        return NULL;
    if (verdict == XOFF_UNDECIDED)
        return &peer->own_priority;
    return verdict == XOFF_IGNORED && trial_tally_verdict(&peer->other_priorities) == XOFF_UNDECIDED
               ? &peer->other_priorities
               : NULL;
}

static void follow_stream(struct peer *peer, picos now)
{
    struct preflight *preflight = peer->preflight;
    struct survey *survey = &peer->survey;
    if (now - survey->last_frame > peer->timing.gap)
        survey->streaming_since = now;
    survey->last_frame = now;
    if (preflight->on_trial == peer)
        xoff_trial_see(&preflight->trial, now);
    /* One at a time: a host that is paused sends no ACKs, which would silence the other. */
    if (preflight->on_trial || now - survey->streaming_since < peer->timing.gap ||
        !open_tally(peer))
        return;
    unsigned own = 1U << survey->lossless_priority;
    xoff_trial_begin(&preflight->trial, peer->timing,
                     open_tally(peer) == &peer->own_priority ? own : ALL_PRIORITIES & ~own,
                     &preflight->random, now);
    preflight->on_trial = peer;
    event_arm(&preflight->step, now);
}

/* By now the ports are open. */
static void open_watch(struct event *event, picos now)
{
    struct preflight *preflight = CONTAINER_OF(event, struct preflight, opening);
    struct preflight_driver *driver = preflight->driver;
    event_cancel(event);
    driver->real_time(driver, now);
    for (struct peer *peer = preflight->peers; peer < preflight->peers + preflight->peer_count;
         peer++) {
        peer->port = driver->describe_port(driver, peer->edge, peer->host);
        peer->timing = trial_timing_for(peer->port.link_rate, peer->edge->port.link.rate,
                                        preflight->fabric->scenario->dilation);
    }
}

static void see(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    struct peer *peer = CONTAINER_OF(watcher, struct peer, watcher);
    const struct headers *headers = &frame->headers;
    /* A frame at time zero may come first. */
    if (event_is_pending(&peer->preflight->opening))
        open_watch(&peer->preflight->opening, now);
    if (!event_is_pending(&peer->preflight->review))
        event_arm(&peer->preflight->review, now + peer->timing.gap);
    if (!(headers->layers & LAYER_ROCE) || !roce_should_be_lossless(&headers->roce))
        return;
    unsigned priority = classify(&peer->edge->symptoms.remarked, headers);
    survey_frame(&peer->survey, peer, headers, priority);
    if ((int)priority == peer->survey.lossless_priority)
        follow_stream(peer, now);
}

/* Past the model, whose links may be slow or long, and whose edge would obey it for the host. */
static void hand_over(const struct peer *peer, struct pause pause, picos now)
{
    const struct port *port = &peer->edge->port;
    struct frame *frame = frame_new(port_pool(port));
    if (!frame)
        return;
    frame->length = ETHERNET_MIN_BYTES;
    frame->destination = EVERY_HOST;
    frame->headers =
        (struct headers){.layers = LAYER_PAUSE,
                         .source_mac = peer->preflight->fabric->senders[port->direction ^ 1]->mac,
                         .pause = pause};
    peer->edge->driver->deliver(peer->edge->driver, frame, now);
}

static void take_step(struct event *event, picos now)
{
    struct preflight *preflight = CONTAINER_OF(event, struct preflight, step);
    struct peer *peer = preflight->on_trial;
    struct edge *edge = peer->edge;
    struct xoff_trial *trial = &preflight->trial;
    picos real_now = preflight->driver->real_time(preflight->driver, now);
    struct pause pause;
    trial->was_backed_up |=
        trial->xoff_at != NEVER && edge->driver->can_push_back && edge_is_full(edge);
    enum trial_outcome outcome = xoff_trial_step(trial, now, real_now, &pause);
    hand_over(peer, pause, now);
    /* The switch's own XON would undo our XOFF, and its XOFF our XON. */
    edge->port.owner = outcome == TRIAL_GOING && pause.priorities ? &peer->muted : peer->owner;
    if (outcome == TRIAL_GOING) {
        event_arm(event, real_now + peer->timing.refresh);
        return;
    }
    open_tally(peer)->outcomes[outcome]++;
    peer->survey.streaming_since = now; /* which gives the others a turn */
    preflight->on_trial = NULL;
    if (!event_is_pending(&preflight->review))
        event_arm(&preflight->review, now);
}

static const char all_known[] = "done";

static const char *news_of(struct peer *peer)
{
    const struct symptoms *symptoms = &peer->edge->symptoms;
    const struct survey *survey = &peer->survey;
    if (!survey->frames && symptoms_count(symptoms, SYMPTOM_ROCE_V1) >= ENOUGH_FRAMES)
        return all_known;
    if (survey->frames < ENOUGH_FRAMES)
        return NULL;
    if (open_tally(peer))
        return "sends RoCE; trying XOFF whenever it streams";
    return survey->path_mtu ? all_known : "waiting for it to send a message of several packets";
}

static void review(struct event *event, picos now)
{
    struct preflight *preflight = CONTAINER_OF(event, struct preflight, review);
    bool is_done = true;
    (void)now;
    for (struct peer *peer = preflight->peers; peer < preflight->peers + preflight->peer_count;
         peer++) {
        const char *news = news_of(peer);
        if (news && news != peer->news)
            preflight->driver->tell(preflight->driver, peer->host->name, news);
        peer->news = news;
        is_done &= news == all_known;
    }
    if (is_done)
        course_end(preflight->fabric, RUN_STOPPED);
}

int preflight_fit(struct preflight *preflight, struct fabric *fabric,
                  struct preflight_driver *driver, struct problem *problem)
{
    const struct scenario *scenario = fabric->scenario;
    struct shard *shard = &fabric->shards[0];
    *preflight = (struct preflight){
        .fabric = fabric,
        .driver = driver,
        .peers = ARENA_ARRAY(&fabric->arena, struct peer, scenario->host_count),
        .random = random_stream((uint64_t)scenario->seed, RANDOM_FOR_FAULT, UINT32_MAX)};
    event_init(&preflight->opening, &shard->events, open_watch);
    event_init(&preflight->step, &shard->events, take_step);
    event_init(&preflight->review, &shard->events, review);
    if (!preflight->peers || !shard_reserve_events(shard))
        return FAIL_NO_MEMORY(problem);
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        if (!attachment_is_external(scenario->hosts[i].attach.kind))
            continue;
        struct edge *edge = fabric->hosts[i].edge;
        struct peer *peer = &preflight->peers[preflight->peer_count++];
        *peer = (struct peer){.preflight = preflight,
                              .host = &scenario->hosts[i],
                              .edge = edge,
                              .watcher = {see},
                              .survey = {.lossless_priority = -1},
                              .owner = edge->port.owner,
                              .muted = *edge->port.owner};
        peer->muted.receives_pauses = false;
        edge->watcher = &peer->watcher;
    }
    if (!preflight->peer_count)
        return FAIL(problem, "hosts: no real host is attached, so there is nothing to check; give "
                             "one an `attach` such as af_packet:eth1, or use --wire");
    event_arm(&preflight->opening, 0);
    return 0;
}
