/*
 * Under any mix of loss, duplication and reordering, each recovery scheme delivers every message
 * exactly once, intact and in order, and runs each atomic once.
 */
#include "model.h"

enum {
    SEEDS = FEWER_IF_SANITIZED(400),
    SEEDS_THAT_MEET_EVERYTHING = 100,
};

/* What all of a scheme's seeds have been through. */
struct tally {
    uint64_t messages, lost, duplicated, reordered, corrupted, wraps, pauses;
    uint64_t counters[NIC_COUNTERS];
};

struct lookout {
    struct link_watcher watcher;
    struct bench *bench;
    uint32_t host;
};

struct trial {
    struct bench *bench;
    struct plan plans[MOST_ENDS];
    struct lookout lookouts[2];
    double disturbed; /* the chance that a packet does not arrive in its turn, or more */
    bool is_calm;     /* no faults, and no receive is late */
    bool is_harsh;    /* so many probes in a row may be lost that the timer has to step in */
};

static void draw_fault(struct trial *trial, FILE *out, const char *link)
{
    double loss = PICK(double, 0, 0.002, 0.02, 0.1, 0.25);
    double reorder = PICK(double, 0, 0, 0.01, 0.1, 0.3);
    double corrupt = PICK(double, 0, 0, 0.02);
    int burst = PICK(int, 1, 1, 3, 12);
    trial->disturbed += loss + reorder + corrupt;
    trial->is_harsh |= loss > 0.1 || (loss > 0 && burst > 1);
    fprintf(out, "{'link': '%s', 'only': 'roce', 'loss': %g, 'reorder': %g, 'corrupt': %g,", link,
            loss, reorder, corrupt);
    fprintf(out, "'burst': %d,", burst);
    fprintf(out, "'duplicate': %s,", ONE_OF("0", "0.02", "0.3"));
    fprintf(out, "'reorder_delay': '%s',", ONE_OF("200ns", "2us", "15us", "400us"));
    fprintf(out, "'jitter': '%s'}", ONE_OF("0ns", "0ns", "100ns", "3us"));
}

static void draw_nic(const struct trial *trial, FILE *out, const char *recovery)
{
    fprintf(out, "'nic': {'recovery': '%s', 'retries': 'unlimited',", recovery);
    fprintf(out, "'timeout': '%s',", trial->is_calm ? "67ms" : ONE_OF("60us", "500us", "67ms"));
    fprintf(out, "'ack_every': %s,", ONE_OF("1", "3", "16", "1000"));
    fprintf(out, "'window': %s,", ONE_OF("'unlimited'", "'unlimited'", "1", "5000", "40000"));
    fprintf(out, "'cc': '%s',", ONE_OF("none", "dcqcn"));
    fprintf(out, "'dcqcn': {'preset': '%s', 'rpg_min_rate': '2G'},", ONE_OF("connectx", "paper"));
    fprintf(out, "'selective': {'reorder_tolerance': '%s',", ONE_OF("auto", "auto", "0ns", "20us"));
    fprintf(out, "'probe_after': '%s'},", ONE_OF("auto", "auto", "3us", "never"));
    fprintf(out, "'delays': {'nak_generation': '%s',", ONE_OF("0ns", "0ns", "2us", "30us"));
    fprintf(out, "'nak_reaction': '%s'}}", ONE_OF("0ns", "0ns", "4us", "100us"));
}

static struct rig *draw_fabric(struct trial *trial, const char *const recoveries[2])
{
    char scenario[4096];
    FILE *out = fmemopen(scenario, sizeof(scenario), "w");
    require(out);
    fprintf(out, "{'seed': %lu, 'topology': {'kind': 'star', 'hosts': 2},", dice_seed);
    fprintf(out, "'switch': {'ecn': {'kmin': %s, 'kmax': 200000},", ONE_OF("2000", "150000"));
    fprintf(out, "'buffer': {'alpha': %s}}, 'hosts': {", ONE_OF("0.001", "1"));
    for (int host = 0; host < 2; host++) {
        fprintf(out, "'h%d': {'rate': '%s',", host, ONE_OF("25G", "100G"));
        fprintf(out, "'delay': '%s',", ONE_OF("50ns", "1us", "5us"));
        draw_nic(trial, out, recoveries[host]);
        fputs(host ? "}}, 'faults': [" : "},", out);
    }
    if (!trial->is_calm) {
        draw_fault(trial, out, ONE_OF("h0->s0", "s0->h1"));
        fputc(',', out);
        draw_fault(trial, out, ONE_OF("h1->s0", "s0->h0"));
    }
    fputs("]}", out);
    fclose(out);
    return rig_build(1, "%s", scenario);
}

static void draw_direction(struct end *from, uint32_t mtu)
{
    struct qp_settings *sender = &from->qp.settings;
    struct qp_settings *receiver = &from->peer->qp.settings;
    sender->mtu = mtu;
    sender->send_psn = receiver->receive_psn =
        one_in(2) ? (PSN_MASK + 2 - between(0, 100)) & PSN_MASK : between(0, PSN_MASK);
    sender->reads_out = receiver->reads_in = PICK(uint8_t, 1, 2, 16, MOST_READS);
    receiver->rnr_timer = (uint8_t)between(1, 6);
}

static void draw_connection(struct trial *trial)
{
    struct setup setup = {.ipv6 = one_in(3)};
    setup.tagged = one_in(3);
    struct end *first = bench_add_pair(trial->bench, setup);
    struct end *ends[] = {first, first->peer};
    uint32_t mtu = 256U << between(0, 4);
    /* Go-back-0 needs a fair chance that a whole message crosses undisturbed. */
    uint32_t packets = first->qp.settings.recovery == RECOVERY_GO_BACK_0
                           ? (uint32_t)(2 + 1 / (trial->disturbed + 0.01))
                           : PICK(uint32_t, 4, 20, 150);
    for (int side = 0; side < 2; side++) {
        draw_direction(ends[side], mtu);
        plan_open(&trial->plans[ends[side] - trial->bench->ends], ends[side]);
    }
    for (int side = 0; side < 2; side++) {
        plan_draw(ends[side]->context, one_in(8) ? 0 : between(1, MOST_MESSAGES), packets * mtu);
        end_connect(ends[side]);
    }
}

static void see_answer(struct link_watcher *watcher, const struct frame *frame, picos now)
{
    const struct lookout *lookout = CONTAINER_OF(watcher, struct lookout, watcher);
    const struct roce_header *roce = &frame->headers.roce;
    (void)now;
    if (!(frame->headers.layers & LAYER_ROCE) || !(opcodes[roce->opcode].traits & OPCODE_AETH))
        return;
    for (unsigned i = 0; i < lookout->bench->end_count; i++) {
        const struct end *end = &lookout->bench->ends[i];
        if (end->host != lookout->host && end->qp.number == roce->queue_pair)
            plan_check_acknowledged(end->context, roce->psn + !syndrome_is_nak(roce->syndrome));
    }
}

static void post_everything(struct trial *trial)
{
    struct bench *bench = trial->bench;
    uint32_t most_at_once = PICK(uint32_t, 2, 8, MOST_MESSAGES);
    bool receives_are_late = !trial->is_calm && one_in(2);
    for (bool more = true; more; bench_run_for(bench, between(0, 30000) * NANOSECOND)) {
        more = false;
        for (struct plan *plan = trial->plans; plan < trial->plans + bench->end_count; plan++) {
            for (uint32_t left = receives_are_late ? between(0, 2) : MOST_MESSAGES; left; left--)
                plan_post_receive(plan);
            for (uint32_t left = between(0, most_at_once); left; left--)
                plan_post(plan);
            more |= plan->posted < plan->count || plan->receives_posted < plan->count;
        }
    }
}

static void check_counters(const struct trial *trial, const struct nic *nic)
{
    uint64_t requests[WORK_FETCH_ADD + 1] = {0};
    int64_t delivered = 0;
    for (unsigned i = 0; i < trial->bench->end_count; i++) {
        const struct plan *plan = &trial->plans[i];
        const struct qp *qp = &trial->bench->ends[i].qp;
        if (qp->nic == nic)
            delivered += qp->delivered_bytes;
        else
            for (unsigned message = 0; message < plan->count; message++)
                requests[plan->messages[message].kind]++;
    }
    const uint64_t *counters = nic->counters;
    HOLDS(counters[NIC_DELIVERED_BYTES] == (uint64_t)delivered);
    HOLDS(counters[NIC_RX_WRITE_REQUESTS] == requests[WORK_WRITE]);
    HOLDS(counters[NIC_RX_READ_REQUESTS] == requests[WORK_READ]);
    HOLDS(counters[NIC_RX_ATOMIC_REQUESTS] ==
          requests[WORK_COMPARE_SWAP] + requests[WORK_FETCH_ADD]);
    HOLDS(counters[NIC_STRAY_PACKETS] == 0 && nic->batched_frames == 0);
    HOLDS(!trial->is_calm || counters[NIC_RETRANSMITTED_BYTES] + counters[NIC_NAKS_SENT] +
                                     counters[NIC_LOCAL_ACK_TIMEOUT_ERR] ==
                                 0);
}

static void check_that_probes_spare_timeouts(const struct trial *trial, const struct qp *qp)
{
    if (qp->settings.recovery == RECOVERY_SELECTIVE && !trial->is_harsh &&
        qp->settings.timeout == TIMEOUT && qp->nic->settings->selective.probe_after != NEVER)
        HOLDS(qp->timeouts == 0);
}

static void add_up(const struct trial *trial, struct tally *tally)
{
    struct rig *rig = trial->bench->rig;
    for (unsigned direction = 0; direction < 2 * rig->scenario.cable_count; direction++) {
        const struct port *port = rig->fabric.senders[direction];
        tally->lost += port->link.drops.frames[DROP_INJECTED];
        tally->duplicated += port->link.duplicated;
        tally->reordered += port->link.reordered;
        tally->corrupted += port->link.corrupted;
        tally->pauses += port->xoff_frames;
    }
    for (unsigned i = 0; i < trial->bench->end_count; i++) {
        const struct plan *plan = &trial->plans[i];
        int64_t packets = plan->count ? plan->messages[plan->count - 1].end : 0;
        tally->messages += plan->count;
        tally->wraps += plan->end->qp.settings.send_psn + packets > PSN_MASK + 1;
    }
    for (int which = 0; which < NIC_COUNTERS; which++)
        tally->counters[which] += counter(trial->bench->a, which) + counter(trial->bench->b, which);
}

static void run_seed(const char *const recoveries[2], struct tally *tally)
{
    static struct trial trial;
    trial = (struct trial){.is_calm = one_in(12)};
    struct bench *bench = trial.bench = bench_on(draw_fabric(&trial, recoveries), MODEL_END_BYTES);
    for (uint32_t pairs = PICK(uint32_t, 1, 1, 2, MOST_ENDS / 2); pairs; pairs--)
        draw_connection(&trial);
    for (uint32_t host = 0; host < 2; host++) {
        trial.lookouts[host] = (struct lookout){{see_answer}, bench, host};
        SLIST_INSERT_HEAD(&bench->ends[host].qp.nic->port.link.watchers,
                          &trial.lookouts[host].watcher, peers);
    }
    post_everything(&trial);
    HOLDS(bench_runs_out(bench));

    for (unsigned i = 0; i < bench->end_count; i++) {
        plan_check_end(&trial.plans[i]);
        check_that_probes_spare_timeouts(&trial, &bench->ends[i].qp);
    }
    HOLDS(bench_frames_in_use(bench) == 0);
    check_counters(&trial, bench->a->qp.nic);
    check_counters(&trial, bench->b->qp.nic);
    add_up(&trial, tally);
    for (unsigned i = 0; i < bench->end_count; i++)
        plan_close(&trial.plans[i]);
    bench_close(bench);
}

static void check_that_faults_fired(const struct tally *tally, bool probes)
{
    static const enum nic_counter provoked[] = {NIC_OUT_OF_SEQUENCE,      NIC_DUPLICATE_REQUEST,
                                                NIC_RNR_NAK_RETRY_ERR,    NIC_PACKET_SEQ_ERR,
                                                NIC_IMPLIED_NAK_SEQ_ERR,  NIC_LOCAL_ACK_TIMEOUT_ERR,
                                                NIC_RX_ICRC_ENCAPSULATED, NIC_RP_CNP_HANDLED,
                                                NIC_RETRANSMITTED_BYTES,  NIC_RX_ATOMIC_REQUESTS};
    assert_true(tally->lost && tally->duplicated && tally->reordered && tally->corrupted);
    assert_true(tally->wraps && tally->pauses);
    for (size_t i = 0; i < COUNT_OF(provoked); i++)
        assert_true(tally->counters[provoked[i]]);
    assert_int_equal(tally->counters[NIC_PROBES_SENT] != 0, probes);
}

/* Without a scheme, each seed draws two that differ. */
static void run_seeds(const char *scheme)
{
    static const char *const schemes[] = {"go-back-n", "go-back-0", "selective"};
    uint64_t seeds = dice_seeds(SEEDS);
    struct tally tally = {0};
    for (uint64_t i = 0; i < seeds; i++) {
        dice_start(i, scheme == NULL);
        uint32_t ours = between(0, 2);
        uint32_t theirs = (ours + between(1, 2)) % 3;
        const char *recoveries[] = {scheme ? scheme : schemes[ours],
                                    scheme ? scheme : schemes[theirs]};
        run_seed(recoveries, &tally);
    }
    print_message("%lu seeds, %lu messages; frames: %lu lost, %lu duplicated, %lu reordered, %lu "
                  "corrupted\n",
                  seeds, tally.messages, tally.lost, tally.duplicated, tally.reordered,
                  tally.corrupted);
    if (seeds >= SEEDS_THAT_MEET_EVERYTHING)
        check_that_faults_fired(&tally, scheme && strcmp(scheme, "selective") == 0);
}

TEST(go_back_n_delivers_exactly_once)
{
    run_seeds("go-back-n");
}

TEST(go_back_0_delivers_exactly_once)
{
    run_seeds("go-back-0");
}

TEST(selective_delivers_exactly_once)
{
    run_seeds("selective");
}

TEST(ends_that_differ_deliver_exactly_once)
{
    run_seeds(NULL);
}

RUN_TESTS(cmocka_unit_test(go_back_n_delivers_exactly_once),
          cmocka_unit_test(go_back_0_delivers_exactly_once),
          cmocka_unit_test(selective_delivers_exactly_once),
          cmocka_unit_test(ends_that_differ_deliver_exactly_once))
