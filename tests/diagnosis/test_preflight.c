#include "core/warning.h"
#include "diagnosis/findings.h"
#include "diagnosis/summary.h"
#include "groups.h"
#include "packets.h"
#include "telemetry/result.h"

#define PEER_RATE INT64_C(400000000000)
#define H1 "preflight.peers.h1."

/* How a host behaves. It tries to send every 100 µs. */
struct script {
    struct packet packet;
    unsigned obeys; /* the priorities whose XOFF stops it */
    picos on, off;  /* bursts, if `off` is set */
    bool at_random; /* each lasts up to twice as long */
    bool is_silent, can_wait, speaks_v1;
    uint32_t max_frame; /* of its port */
};

struct host_player {
    struct script script;
    struct stage *stage;
    uint32_t index;
    struct edge_driver driver;
    struct event tick;
    picos paused_until, burst_ends, next_burst;
    picos xoff_since, last_xoff, longest_pause, longest_refresh;
};

/* The worker is away for `stall` at the start of each `stall_period`. */
struct stage {
    struct rig *rig;
    struct preflight preflight;
    struct preflight_driver driver;
    struct host_player players[2];
    struct random random;
    picos stall, stall_period;
    int64_t bottleneck; /* towards h0, if any */
    bool starts_at_zero;
};

static const struct script good = {{OPCODE_WRITE_MIDDLE, TOS_LOSSLESS, .payload = 1024, .qp = 17},
                                   .obeys = 1 << 3};

static picos real_time(struct preflight_driver *driver, picos now)
{
    const struct stage *stage = CONTAINER_OF(driver, struct stage, driver);
    picos into = stage->stall ? now % stage->stall_period : 0;
    return now + MAX(stage->stall - into, 0);
}

static struct peer_port describe_port(struct preflight_driver *driver, const struct edge *edge,
                                      const struct host_spec *host)
{
    (void)host;
    uint32_t given =
        CONTAINER_OF(driver, struct stage, driver)->players[edge->host].script.max_frame;
    return (struct peer_port){.max_frame = given ? given : 4218};
}

static void tell(struct preflight_driver *driver, const char *host, const char *news)
{
    (void)driver, (void)host, (void)news;
}

static void hear(struct host_player *player, const struct pause *pause, picos now)
{
    unsigned heeded = pause->priorities & player->script.obeys;
    if (heeded)
        player->paused_until =
            now + time_of_bytes((int64_t)pause->quanta[take_lowest_bit(&heeded)] * 64, PEER_RATE);
    if (!(pause->priorities & 1 << 3))
        return;
    if (player->xoff_since) {
        player->longest_refresh = MAX(player->longest_refresh, now - player->last_xoff);
        player->longest_pause = MAX(player->longest_pause, now - player->xoff_since);
    }
    player->last_xoff = now;
    if (!pause->quanta[3] || !player->xoff_since)
        player->xoff_since = pause->quanta[3] ? now : 0;
}

static void deliver(struct edge_driver *driver, struct frame *frame, picos now)
{
    struct host_player *player = CONTAINER_OF(driver, struct host_player, driver);
    /* What a stalled worker hands over does not reach the host in time to matter. */
    if ((frame->headers.layers & LAYER_PAUSE) && real_time(&player->stage->driver, now) == now)
        hear(player, &frame->headers.pause, now);
    frame_free(&player->stage->rig->fabric.shards[0].pool, frame);
}

static picos span_of(struct host_player *player, picos mean)
{
    return player->script.at_random
               ? (picos)random_below(&player->stage->random, (uint64_t)(2 * mean))
               : mean;
}

static void play(struct event *event, picos now)
{
    struct host_player *player = CONTAINER_OF(event, struct host_player, tick);
    struct script *script = &player->script;
    if (script->off && now >= player->next_burst) {
        player->burst_ends = now + span_of(player, script->on);
        player->next_burst = player->burst_ends + span_of(player, script->off);
    }
    if (script->speaks_v1) {
        const uint8_t frame[80] = {2, 0x52, 0, 0, 0, 0, 2, 0x52, 0, 0, 0, 1, 0x89, 0x15};
        rig_send(player->stage->rig, player->index, now, frame, sizeof(frame));
    } else if (now >= player->paused_until && (!script->off || now < player->burst_ends)) {
        packet_send(player->stage->rig, player->index, now, script->packet);
        script->packet.psn++;
    }
    event_arm(event, now + 100 * MICROSECOND);
}

/* h0 is good unless `stage` says otherwise. `settings` has `stop`. */
static struct rig *perform(struct stage *stage, struct script h1, const char *settings)
{
    struct problem problem;
    struct rig *rig = stage->rig =
        rig_build(1,
                  "{'topology': {'kind': 'star', 'hosts': 2, 'rate': '1G'}, %s, 'edge':"
                  " {'check_icrc': 'sample'}, 'hosts':"
                  " {'h0': {'attach': 'af_packet:a'}, 'h1': {'attach': 'af_packet:b'}}}",
                  settings);
    struct shard *shard = rig->fabric.shards;
    if (stage->bottleneck)
        port_shape(rig->fabric.senders[1], stage->bottleneck);
    stage->driver = (struct preflight_driver){real_time, describe_port, tell};
    stage->players[1].script = h1;
    if (!stage->players[0].script.packet.qp)
        stage->players[0].script = good;
    require(preflight_fit(&stage->preflight, &rig->fabric, &stage->driver, &problem) == 0);
    for (uint32_t i = 0; i < 2; i++) {
        struct host_player *player = &stage->players[i];
        player->stage = stage;
        player->index = i;
        player->driver = (struct edge_driver){deliver, .can_push_back = player->script.can_wait};
        rig->hosts[i].edge->queue_limit = AUTOMATIC;
        edge_attach(rig->hosts[i].edge, &player->driver);
        event_init(&player->tick, &shard->events, play);
        require(shard_reserve_events(shard));
        if (!player->script.is_silent)
            event_arm(&player->tick, stage->starts_at_zero ? 0 : MICROSECOND);
    }
    findings_add(&stage->preflight, rig_run(rig)->result);
    return rig;
}

#define PERFORM(h1, settings) perform(&(struct stage){0}, h1, settings)
#define LONG_ENOUGH "'stop': '30s'"

static void assert_check(const struct rig *rig, const char *check, const char *status,
                         const char *text)
{
    char path[80];
    snprintf(path, sizeof(path), H1 "checks.%s", check);
    char *found = json_dumps(rig_value(rig, path), 0);
    snprintf(path, sizeof(path), "\"status\": \"%s\"", status);
    assert_holds(found, path);
    assert_holds(found, text);
    free(found);
}

static void assert_ends(struct rig *rig, bool well, bool by_itself)
{
    assert_int_equal(json_is_true(rig_value(rig, "preflight.ok")), well);
    assert_int_equal(result_succeeded(rig->result), well);
    assert_int_equal(rig->fabric.course.time < rig->scenario.stop, by_itself);
    rig_free(rig);
}

TEST(hosts_that_obey_pass_and_are_held_as_a_400g_nic_needs)
{
    struct stage stage = {0};
    struct script tagged = good;
    tagged.packet.vlan = 3 << 13 | 100;
    struct rig *rig = perform(&stage, tagged, LONG_ENOUGH);
    assert_check(rig, "stops_on_xoff", "ok", "8 of 8 trials on priority 3");
    assert_int_equal(rig_figure(rig, H1 "dscp"), 26);
    assert_int_equal(rig_figure(rig, H1 "pcp"), 3);
    assert_int_equal(rig_figure(rig, H1 "path_mtu"), 1024);
    assert_int_equal(rig_figure(rig, H1 "port_path_mtu"), 4096);
    /* 65,535 quanta last 83.9 µs at 400G. */
    assert_in_range(stage.players[1].longest_refresh, 1, 42 * MICROSECOND);
    assert_in_range(stage.players[1].longest_pause, 20 * MILLISECOND, 46 * MILLISECOND);
    assert_int_equal(stage.players[1].xoff_since, 0);
    assert_ends(rig, true, true);
}

TEST(a_host_that_ignores_xoff_fails_and_gets_commands_to_paste)
{
    struct script deaf = good;
    deaf.obeys = 0;
    struct stage stage = {0};
    struct rig *rig = perform(&stage, deaf, LONG_ENOUGH);
    assert_check(rig, "stops_on_xoff", "failed", "sent through 6 of 6");
    assert_true(json_is_true(rig_value(rig, "preflight.peers.h0.ok")));
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    preflight_summary_print(out, rig->result);
    fclose(out);
    assert_holds(text, "\n    mlnx_qos -i $IF --trust dscp --pfc 0,0,0,1,0,0,0,0 ");
    assert_null(strstr(text, "On h0"));
    free(text);

    warn_about(rig->warnings, "pauses_may_not_leave", "h1", "as a pci port says");
    findings_add(&stage.preflight, rig->result);
    assert_check(rig, "stops_on_xoff", "not tested", "may not have left");
    assert_ends(rig, false, true);
}

TEST(a_host_that_obeys_only_another_priority_is_told_so)
{
    struct script astray = good;
    astray.obeys = 1 << 0;
    struct rig *rig = PERFORM(astray, LONG_ENOUGH);
    assert_check(rig, "stops_on_xoff", "failed", "stops for another priority");
    assert_ends(rig, false, true);
}

/* The first three fall silent for about as long as a hold, just when one would begin. */
TEST(silence_by_chance_or_by_habit_is_not_taken_for_obedience)
{
    const struct script habits[] = {{.on = 50 * MILLISECOND, .off = 30 * MILLISECOND},
                                    {.on = 55 * MILLISECOND, .off = 35 * MILLISECOND},
                                    {.on = 60 * MILLISECOND, .off = 30 * MILLISECOND, true},
                                    {.on = 1 * MILLISECOND, .off = 8 * MILLISECOND}};
    int64_t flukes = 0;
    for (size_t i = 0; i < COUNT_OF(habits); i++) {
        struct script fickle = habits[i];
        fickle.packet = good.packet;
        struct stage stage = {.players = {{.script = {good.packet, .is_silent = true}}}};
        struct rig *rig = perform(&stage, fickle, "'stop': '5s'");
        assert_string_not_equal(rig_text(rig, H1 "checks.stops_on_xoff.status"), "ok");
        flukes += rig_figure(rig, H1 "trials.stopped");
        rig_free(rig);
    }
    assert_true(flukes > 0);
}

TEST(a_bursty_host_that_obeys_passes_if_its_gaps_are_short_and_is_untested_if_not)
{
    struct script bursty = good;
    bursty.on = MILLISECOND;
    bursty.off = 3 * MILLISECOND;
    assert_ends(PERFORM(bursty, LONG_ENOUGH), true, true);
    bursty.off = 12 * MILLISECOND;
    struct rig *rig = PERFORM(bursty, "'stop': '1s'");
    assert_check(rig, "stops_on_xoff", "not tested", "never streamed");
    assert_ends(rig, false, false);
}

TEST(our_own_lateness_is_not_blamed_on_the_host)
{
    struct stage stage = {.stall = MILLISECOND, .stall_period = 7 * MILLISECOND};
    struct rig *rig = perform(&stage, good, "'stop': '2s'");
    assert_check(rig, "stops_on_xoff", "not tested", "rocelab was too late");
    assert_int_equal(rig_figure(rig, H1 "trials.sent_through"), 0);
    assert_ends(rig, false, false);

    struct script deaf = good;
    deaf.obeys = 0;
    stage = (struct stage){.stall = MILLISECOND, .stall_period = 7 * MILLISECOND};
    rig = perform(&stage, deaf, "'stop': '2s'");
    assert_check(rig, "stops_on_xoff", "failed", "sent through");
    rig_free(rig);
}

/* As a sender that waits for ACKs would, it is silent just while we are away. */
TEST(silence_while_we_were_away_proves_nothing)
{
    struct xoff_trial trial;
    struct pause pause;
    struct trial_timing timing = trial_timing_for(1000000000, 1000000000, 1);
    xoff_trial_begin(&trial, timing, 1 << 3, &(struct random){1}, 0);
    picos now = 0;
    while (trial.xoff_at == NEVER) {
        xoff_trial_see(&trial, now += timing.refresh);
        assert_int_equal(xoff_trial_step(&trial, now, now, &pause), TRIAL_GOING);
    }
    picos back = now + 50 * MILLISECOND;
    assert_int_equal(xoff_trial_step(&trial, now + timing.refresh, back, &pause), TRIAL_GOING);
    xoff_trial_see(&trial, back + 1);
    assert_int_equal(xoff_trial_step(&trial, back + 2, back + 2, &pause), TRIAL_LATE);
}

TEST(the_switchs_own_pauses_do_not_spoil_the_trials)
{
    struct stage stage = {.bottleneck = 20000000};
    struct rig *rig = perform(&stage, good, LONG_ENOUGH ", 'switch': {'buffer': {'size': '1MB'}}");
    assert_true(rig_figure(rig, "ports.s0->h1.resume_frames") > 8);
    assert_check(rig, "stops_on_xoff", "ok", "8 of 8");
    assert_ends(rig, true, true);
}

TEST(frames_that_wait_in_their_port_are_not_judged)
{
    struct stage stage = {.bottleneck = 1000000};
    struct script pushed_back = {good.packet, .can_wait = true};
    struct rig *rig =
        perform(&stage, pushed_back, "'stop': '2s', 'switch': {'buffer': {'size': '1MB'}}");
    assert_check(rig, "stops_on_xoff", "not tested", "outran its link");
    rig_free(rig);
}

TEST(unmarked_roce_fails_and_its_xoff_is_not_guessed_at)
{
    struct script unmarked = good;
    unmarked.packet.tos = 0;
    struct rig *rig = PERFORM(unmarked, LONG_ENOUGH);
    assert_check(rig, "lossless_class", "failed", "export NCCL_IB_TC=106");
    assert_check(rig, "ect", "failed", "--tclass=106");
    assert_check(rig, "stops_on_xoff", "not tested", "mlnx_qos");
    assert_ends(rig, false, true);

    rig = PERFORM(unmarked,
                  LONG_ENOUGH ", 'switch': {'pfc': {'enabled': false}, 'ecn': {'enabled': false}}");
    assert_check(rig, "stops_on_xoff", "not needed", "PFC is off");
    assert_ends(rig, true, true);
}

TEST(a_path_mtu_must_fit_every_port_and_be_agreed)
{
#define WITHOUT_PFC "'stop': '1s', 'switch': {'pfc': {'enabled': false}"
    struct script jumbo = good;
    jumbo.packet.payload = 4096;
    struct stage stage = {.players = {{.script = {good.packet, .max_frame = 1518}}}};
    struct rig *rig = perform(&stage, jumbo, WITHOUT_PFC "}");
    assert_check(rig, "path_mtu", "failed", "h0's port carries only 1024");
    assert_check(rig, "path_mtu", "failed", "ip link set $IF mtu 1500");
    assert_ends(rig, false, true);

    stage = (struct stage){.players = {{.script = jumbo}}};
    rig = perform(&stage, good, WITHOUT_PFC "}");
    assert_check(rig, "path_mtu", "failed", "h0 uses 4096");
    assert_check(rig, "path_mtu", "failed", "ip link set $IF mtu 4200");
    assert_ends(rig, false, true);

    rig = PERFORM(jumbo, WITHOUT_PFC ", 'max_frame': 1518}");
    assert_check(rig, "path_mtu", "failed", "longer than");
    rig_free(rig);

    struct script acks = {{OPCODE_ACKNOWLEDGE, TOS_LOSSLESS, .qp = 17}};
    rig = PERFORM(acks, WITHOUT_PFC "}");
    assert_check(rig, "path_mtu", "not tested", "no message of several packets");
    assert_ends(rig, false, false);
}

TEST(a_host_on_roce_v1_is_sent_to_its_gids)
{
    struct rig *rig = PERFORM((struct script){.speaks_v1 = true}, LONG_ENOUGH);
    assert_check(rig, "roce_v2", "failed", "show_gids");
    assert_ends(rig, false, true);
}

TEST(a_silent_host_is_waited_for_and_is_not_tested)
{
    struct rig *rig = PERFORM((struct script){.is_silent = true}, "'stop': '1s'");
    assert_check(rig, "roce_v2", "not tested", "sent none");
    assert_true(json_is_null(rig_value(rig, H1 "dscp")));
    assert_ends(rig, false, false);
}

/* The seed decides whether the frame or the preflight's own first event comes first. */
TEST(a_frame_at_time_zero_is_not_yet_a_stream)
{
    for (int seed = 0; seed < 16; seed++) {
        struct stage stage = {.starts_at_zero = true};
        char settings[40];
        snprintf(settings, sizeof(settings), "'stop': '1ms', 'seed': %d", seed);
        struct rig *rig = perform(&stage, good, settings);
        assert_null(stage.preflight.on_trial);
        assert_memory_equal(&stage.preflight.peers[1].own_priority, &(struct trial_tally){0},
                            sizeof(struct trial_tally));
        rig_free(rig);
    }
}

TEST_GROUP(
    test_preflight, cmocka_unit_test(hosts_that_obey_pass_and_are_held_as_a_400g_nic_needs),
    cmocka_unit_test(a_host_that_ignores_xoff_fails_and_gets_commands_to_paste),
    cmocka_unit_test(a_host_that_obeys_only_another_priority_is_told_so),
    cmocka_unit_test(silence_by_chance_or_by_habit_is_not_taken_for_obedience),
    cmocka_unit_test(a_bursty_host_that_obeys_passes_if_its_gaps_are_short_and_is_untested_if_not),
    cmocka_unit_test(our_own_lateness_is_not_blamed_on_the_host),
    cmocka_unit_test(silence_while_we_were_away_proves_nothing),
    cmocka_unit_test(the_switchs_own_pauses_do_not_spoil_the_trials),
    cmocka_unit_test(frames_that_wait_in_their_port_are_not_judged),
    cmocka_unit_test(unmarked_roce_fails_and_its_xoff_is_not_guessed_at),
    cmocka_unit_test(a_path_mtu_must_fit_every_port_and_be_agreed),
    cmocka_unit_test(a_host_on_roce_v1_is_sent_to_its_gids),
    cmocka_unit_test(a_silent_host_is_waited_for_and_is_not_tested),
    cmocka_unit_test(a_frame_at_time_zero_is_not_yet_a_stream))
