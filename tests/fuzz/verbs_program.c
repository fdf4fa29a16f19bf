/* A program's choices, its memory and its end of the server's socket. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "verbs.h"
#include "verbs/server.h"

enum {
    FIRST_WILD_BYTE = 248
};

/* True if the script gives a number in full, which is then in `*value`. Otherwise that is small. */
static bool is_wild(struct program *program, uint64_t *value)
{
    struct fuzz_input *script = &program->world->script;
    *value = fuzz_number(script, 1);
    if (*value < FIRST_WILD_BYTE)
        return false;
    uint64_t form = *value;
    *value = fuzz_number(script, (size_t)1 << form % 4);
    if (form & 4)
        *value = ~*value;
    return true;
}

uint64_t choose(struct program *program, unsigned usual)
{
    uint64_t value;
    return is_wild(program, &value) ? value : value % usual;
}

uint64_t choose_among(struct program *program, const uint64_t *values, size_t count)
{
    uint64_t value;
    if (is_wild(program, &value))
        return value;
    /* One mistake ends a queue pair, so the ordinary value must be the commonest by far. */
    return values[value < FIRST_WILD_BYTE / 3 ? 0 : value % count];
}

uint32_t choose_handle(struct program *program, const struct table *table)
{
    uint64_t value;
    uint32_t used = 0;
    uint32_t handle = table->room;
    for (uint32_t i = 0; i < table->room; i++)
        used += table_find(table, i) != NULL;
    if (is_wild(program, &value) || !used)
        return (uint32_t)value;
    for (uint64_t left = value % used + 1; left;)
        left -= table_find(table, --handle) != NULL;
    return handle;
}

struct host_address choose_address(struct program *program)
{
    uint8_t choice = (uint8_t)fuzz_number(&program->world->script, 1);
    uint32_t host = choice / 4 % 8;
    struct host_address address = system_address(host % (HOSTS + 2), choice % 4 == 3);
    uint8_t *bytes = address.ip.bytes;
    if (choice >= FIRST_WILD_BYTE)
        fuzz_take(&program->world->script, bytes, address.ipv6 ? GID_BYTES : sizeof(in_addr_t));
    else if (host == 5)
        address = program->world->devices[choice / 32 % HOSTS].gids[0].address;
    else if (host == 6)
        bytes[0] = address.ipv6 ? 0xff : 0xe0;
    else if (host == 7)
        address.ip = (struct ip_address){0};
    return address;
}

struct program *choose_program(struct program *program)
{
    struct world *world = program->world;
    return &world->programs[fuzz_number(&world->script, 1) % SCRIPTED_PROGRAMS];
}

size_t slip_in(struct world *world, void *bytes, size_t length)
{
    struct slip *slip = &world->slip;
    if (!slip->countdown || --slip->countdown)
        return length;
    size_t at = slip->at % length;
    memcpy((uint8_t *)bytes + at, &slip->value, MIN(slip->bytes, length - at));
    return slip->bytes ? length : at;
}

void world_pass_time(struct world *world, picos span)
{
    verbs_answer_doorbells(&world->verbs, stage_time(&world->stage));
    REQUIRE(verbs_may_sleep(&world->verbs));
    stage_advance(&world->stage, span);
    verbs_do_chores(&world->verbs, stage_time(&world->stage));
}

/* Every request has one answer, at once. */
static int exchange(struct world *world, int socket, const struct request *request, size_t length,
                    struct enclosures *enclosed)
{
    struct reply reply;
    REQUIRE(local_send(socket, request, offsetof(struct request, body) + length, enclosed) > 0);
    stage_serve(&world->stage, &world->watcher);
    ssize_t bytes = local_receive(socket, &reply, sizeof(reply), enclosed) -
                    (ssize_t)offsetof(struct reply, body);
    REQUIRE(bytes >= 0 && reply.enclosures == enclosed->count);
    REQUIRE(!reply.error || (strerrorname_np((int)reply.error) && !bytes && !enclosed->count));
    memset(&results, 0, sizeof(results));
    memcpy(&results, reply.body, (size_t)bytes);
    return (int)reply.error;
}

static void open_node(struct program *program, struct node *node, enum request_kind kind,
                      int memory)
{
    *node = (struct node){
        true,
        local_connect(program->device->machine->folder, VERBS_SOCKET_NAME, SOCK_SEQPACKET),
        {{memory}, memory >= 0}};
    REQUIRE(node->socket >= 0 && fcntl(node->socket, F_SETFL, O_NONBLOCK) == 0);
    REQUIRE(exchange(program->world, node->socket, &(struct request){kind, program->device->number},
                     0, &node->given) == 0);
}

uint8_t program_pattern(const struct program *program, size_t block)
{
    return (uint8_t)(1 + block + 41 * (size_t)(program - program->world->programs));
}

static void make_memory(struct program *program)
{
    uint8_t bytes[MEMORY_BYTES];
    for (size_t block = 0; block < MEMORY_BYTES / BLOCK_BYTES; block++)
        memset(bytes + block * BLOCK_BYTES, program_pattern(program, block), BLOCK_BYTES);
    memset(program->may_change, 0, sizeof(program->may_change));
    program->memory = memfd_create("program", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    REQUIRE(write(program->memory, bytes, sizeof(bytes)) == sizeof(bytes));
    REQUIRE(fcntl(program->memory, F_ADD_SEALS, F_SEAL_GROW) == 0);
}

void program_check_memory(const struct program *program)
{
    uint8_t bytes[MEMORY_BYTES];
    REQUIRE(pread(program->memory, bytes, sizeof(bytes), 0) == sizeof(bytes));
    for (size_t block = 0; block < MEMORY_BYTES / BLOCK_BYTES; block++) {
        const uint8_t *at = bytes + block * BLOCK_BYTES;
        REQUIRE(program->may_change[block] ||
                (*at == program_pattern(program, block) && !memcmp(at, at + 1, BLOCK_BYTES - 1)));
    }
}

/* A lock lasts until the last descriptor and the last mapping made of that opening have gone. */
static int witness_of(int file)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    REQUIRE(flock(file, LOCK_EX) == 0);
    return open(path, O_RDONLY | O_CLOEXEC);
}

void program_open_device(struct program *program)
{
    struct world *world = program->world;
    if (program->context)
        return;
    make_memory(program);
    open_node(program, &program->uverbs, REQUEST_OPEN_DEVICE, program->memory);
    program->context = LIST_FIRST(&world->verbs.contexts);
    program->witness = witness_of(program->uverbs.given.descriptors[0]);
    program->region_count = program->window_count = 0;
    struct fuzz_input script = world->script;
    world->script.left = 0;
    program_tell(program, UVERBS(GET_CONTEXT, get_context, 0));
    add_domain(program);
    add_region(program);
    add_completions(program);
    world->script = script;
}

void program_open_cm(struct program *program, struct node *node)
{
    if (!node->is_open)
        open_node(program, node, REQUEST_OPEN_CM, -1);
}

/* By what was sent, since a slip may have made it another command. */
static void note_success(struct program *program, const struct command *command)
{
    const struct ib_uverbs_cmd_hdr *header = (const void *)command->bytes;
    const struct ib_uverbs_reg_mr *region = (const void *)(header + 1);
    if (header->command == IB_USER_VERBS_CMD_ALLOC_MW)
        program->windows[program->window_count++ % KNOWN_KEYS].key = results.words[1];
    if (header->command != IB_USER_VERBS_CMD_REG_MR)
        return;
    program->regions[program->region_count++ % KNOWN_KEYS] =
        (struct known_key){results.words[1], region->hca_va};
    if (region->access_flags & IBV_ACCESS_LOCAL_WRITE)
        for (uint64_t at = region->start - region->start % BLOCK_BYTES;
             at < MIN(region->start + region->length, MEMORY_BYTES); at += BLOCK_BYTES)
            program->may_change[at / BLOCK_BYTES] = true;
}

int program_ask(struct program *program, struct node *node, struct command command, int named)
{
    struct request request = {REQUEST_COMMAND};
    struct enclosures enclosed;
    size_t length = slip_in(program->world, command.bytes, command.length);
    int error = EINPROGRESS;
    memcpy(request.body, command.bytes, length);
    for (; error == EINPROGRESS; request.kind++) {
        REQUIRE(request.kind <= REQUEST_LAST_TRY);
        enclosed = (struct enclosures){{named}, named >= 0};
        error = exchange(program->world, node->socket, &request, length, &enclosed);
    }
    if (!error && node == &program->uverbs)
        note_success(program, &command);
    if (enclosed.count && program->pipes.count < MOST_ENCLOSURES)
        program->pipes.descriptors[program->pipes.count++] = enclosed.descriptors[--enclosed.count];
    enclosures_close(&enclosed);
    return error;
}

void program_close(struct program *program, struct node *node)
{
    if (!node->is_open)
        return;
    node->is_open = false;
    close(node->socket);
    enclosures_close(&node->given);
    stage_serve(&program->world->stage, &program->world->watcher);
    if (node != &program->uverbs)
        return;
    program->context = NULL;
    program_check_memory(program);
    REQUIRE(flock(program->witness, LOCK_EX | LOCK_NB) == 0);
    close(program->witness);
    close(program->memory);
    enclosures_close(&program->pipes);
}

void program_vanish(struct program *program)
{
    program_close(program, &program->uverbs);
    for (int i = 0; i < CM_NODES; i++)
        program_close(program, &program->cm[i]);
}
