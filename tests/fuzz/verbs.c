/*
 * The server of uverbs and rdma_cm, under programs that a script steers: mostly right, so that they
 * get far, but with slips in their commands and shared queues, and vanishing at any time. Only
 * memory that was registered for it may change, nothing may be left of them, and a bystander must
 * be unharmed.
 */
#include "verbs.h"

#include <unistd.h>

#include "fabric/course.h"
#include "verbs/server.h"

enum {
    MOST_ACTIONS = 100,
    SCRIPTS_EVENTS = 3000,
    EVENTS_TO_SETTLE = 100000,
    SENT_BYTES = 3000, /* by default */
};

#define STAR "{'topology': {'kind': 'star', 'hosts': 3}, "

static const char *const scenarios[] = {
    STAR "'nic': {'cc': 'dcqcn'}}",
    STAR "'nic': {'recovery': 'selective', 'window': 'bdp'}, 'faults': [{'link': 'h0<->s0', "
         "'drop_every': 7}]}",
    STAR "'nic': {'receive': {'drain': '10G', 'buffer': '60KB'}}, 'switch': {'ecn': {'kmin': 0, "
         "'kmax': 2000}}, 'faults': [{'link': 'h2<->s0', 'drop_every': 11}]}",
    STAR "'nic': {'recovery': 'selective', 'credits': {'enabled': true}}}",
};

static void wait_a_little(struct program *program)
{
    world_pass_time(program->world, NANOSECOND << choose(program, 18) % 22);
}

/* However far off it is. */
static void wait_for_event(struct program *program)
{
    struct stage *stage = &program->world->stage;
    picos next = course_next_event(&stage->rig->fabric);
    world_pass_time(program->world, next == NEVER ? 0 : MAX(next - stage_time(stage), 0));
}

static void prepare_slip(struct program *program)
{
    struct fuzz_input *script = &program->world->script;
    struct slip *slip = &program->world->slip;
    slip->countdown = 1 + (unsigned)fuzz_number(script, 1) % 8;
    slip->at = fuzz_number(script, 2);
    slip->bytes = fuzz_number(script, 1) % (sizeof(slip->value) + 1);
    slip->value = fuzz_number(script, slip->bytes);
}

static void change_interface(struct program *program)
{
    system_set_interface(program->device, (unsigned)choose(program, INTERFACE_STATES));
}

static void connect_to_some_pair(struct program *program)
{
    connect_pairs(program, choose_program(program));
}

static void connect_to_some_id(struct program *program)
{
    connect_ids(program, choose_program(program));
}

static void send_to_anybody(struct program *program)
{
    struct world *world = program->world;
    post_send(program, &world->programs[choose(program, BYSTANDER + 1) % (BYSTANDER + 1)]);
    wait_a_little(program);
}

static const struct {
    action *act;
    unsigned weight;
    bool needs_no_device;
} actions[] = {
    {send_to_anybody, 16},
    {post_receive, 6},
    {connect_to_some_pair, 5},
    {destroy_something, 3},
    {move_pair, 3},
    {scribble, 3},
    {poll_completions, 2},
    {read_events, 1},
    {add_domain, 1},
    {add_region, 1},
    {add_window, 2},
    {add_address, 1},
    {add_completions, 2},
    {add_shared_receives, 1},
    {add_pair, 1},
    {change_groups, 1},
    {query_something, 1},
    {resize_something, 1},
    {call_cm, 16, true},
    {connect_to_some_id, 2, true},
    {wait_a_little, 3, true},
    {wait_for_event, 2, true},
    {prepare_slip, 4, true},
    {change_interface, 1, true},
    {program_vanish, 1, true},
};

/* One byte says who does what. */
static void act(struct world *world)
{
    unsigned choice = (unsigned)fuzz_number(&world->script, 1);
    struct program *program = &world->programs[choice % SCRIPTED_PROGRAMS];
    size_t at = 0;
    for (choice /= SCRIPTED_PROGRAMS; choice >= actions[at].weight;
         at = (at + 1) % COUNT_OF(actions))
        choice -= actions[at].weight;
    if (!actions[at].needs_no_device)
        program_open_device(program);
    actions[at].act(program);
}

/* With all the scripted programs gone, the fabric comes to rest and holds nothing of them. */
static void settle(struct world *world, const uint32_t regions[HOSTS])
{
    struct fabric *fabric = &world->stage.rig->fabric;
    world->stage.budget = EVENTS_TO_SETTLE;
    while (course_next_event(fabric) != NEVER) {
        REQUIRE(world->stage.budget > 0 && fabric->course.status == RUN_GOING);
        wait_for_event(world->programs);
    }
    REQUIRE(frame_pool_in_use(&fabric->shards[0].pool) == 0);
    for (struct device *device = world->devices; device < world->devices + HOSTS; device++) {
        REQUIRE(device->nic->qps.count == 0 && device->nic->batched_frames == 0);
        REQUIRE(device->nic->regions.count == regions[device->host]);
        /* Both addresses go first, so that they come back to their usual GIDs. */
        system_set_interface(device, INTERFACE_WITHOUT_IPV4 | INTERFACE_WITHOUT_IPV6);
        system_set_interface(device, 0);
    }
}

static void write_to_bystander(struct program *writer, struct program *bystander)
{
    uint8_t bytes[SENT_BYTES];
    connect_pairs(writer, bystander);
    post_send(writer, bystander);
    world_pass_time(writer->world, MILLISECOND);
    const struct completion_queue *completions = object_find(writer->context, COMPLETION_QUEUES, 0);
    const struct ib_uverbs_wc *completion = shared_queue_entry(&completions->queue, 0);
    REQUIRE(completions->queue.index == 1 && completion->status == IBV_WC_SUCCESS);
    REQUIRE(pread(bystander->memory, bytes, sizeof(bytes), 0) == sizeof(bytes));
    for (size_t at = 0; at < sizeof(bytes); at += BLOCK_BYTES / 2)
        REQUIRE(bytes[at] == program_pattern(writer, at / BLOCK_BYTES));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input script = {data, size};
    struct world world = {.script.data = data};
    struct program *bystander = &world.programs[BYSTANDER];
    unsigned layout = (unsigned)fuzz_number(&script, 1);
    stage_open(&world.stage, scenarios[layout % COUNT_OF(scenarios)], SCRIPTS_EVENTS);
    system_start(&world);
    const uint32_t hosts[] = {0, 2, layout / COUNT_OF(scenarios) % 2, [BYSTANDER] = 0};
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        world.programs[i] = (struct program){&world, &world.devices[hosts[i]]};

    /* Its regions allow everything, but no queue pair leads to them. */
    program_open_device(bystander);
    REQUIRE(program_tell(bystander, UVERBS(REG_MR, reg_mr, 0, MEMORY_BYTES / 2, MEMORY_BYTES / 2,
                                           MEMORY_BYTES / 2, 0, ACCESS_ALL)) == 0);
    listen_on(bystander, BYSTANDERS_PORT);
    memset(bystander->may_change, 0, sizeof(bystander->may_change));
    uint32_t regions[HOSTS];
    for (int host = 0; host < HOSTS; host++)
        regions[host] = world.devices[host].nic->regions.count;

    world.script = script;
    for (unsigned i = 0; i < MOST_ACTIONS && world.script.left; i++)
        act(&world);
    world.script.left = world.slip.countdown = 0;
    world_pass_time(&world, 50 * MICROSECOND);
    for (int i = 0; i < SCRIPTED_PROGRAMS; i++)
        program_vanish(&world.programs[i]);
    settle(&world, regions);

    REQUIRE(verbs_listens(bystander->device->machine, BYSTANDERS_PORT));
    program_check_memory(bystander);
    memset(bystander->may_change, true, SENT_BYTES / BLOCK_BYTES + 1);
    write_to_bystander(&world.programs[1], bystander);
    program_vanish(&world.programs[1]);
    program_vanish(bystander);
    system_stop(&world);
    stage_close(&world.stage);
    return 0;
}
