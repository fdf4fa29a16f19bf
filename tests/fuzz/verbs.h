/* The verbs target's world: two machines, and programs that a script steers. */
#pragma once

#include "../verbs/commands.h"
#include "stage.h"
#include "verbs/objects.h"

enum {
    HOSTS = 3, /* the first two are one machine's */
    MACHINES = 2,
    SCRIPTED_PROGRAMS = 3,
    BYSTANDER = SCRIPTED_PROGRAMS, /* on h0; the script can name its things, but not act for it */
    CM_NODES = 2,
    KNOWN_KEYS = 4,
    MEMORY_BYTES = 32768,
    BLOCK_BYTES = 256,
    BYSTANDERS_PORT = 7000,
    QUEUE_KEY = 0x1234,
};

/* An opened node, and the descriptors that came of opening it. */
struct node {
    bool is_open;
    int socket;
    struct enclosures given;
};

struct known_key {
    uint32_t key;
    uint64_t address;
};

struct program {
    struct world *world;
    struct device *device;
    struct node uverbs, cm[CM_NODES];
    /* It shares the queues' memory, so we use the server's mapping. NULL unless it is open. */
    struct context *context;
    int memory;              /* a file that stands for its address space */
    int witness;             /* can lock the queues' memory once nothing holds or maps that */
    struct enclosures pipes; /* of events and of completion channels */
    bool may_change[MEMORY_BYTES / BLOCK_BYTES]; /* it was registered for writing */
    struct known_key regions[KNOWN_KEYS], windows[KNOWN_KEYS];
    unsigned region_count, window_count;
};

/* A slip in a command or a work request that is yet to be made. */
struct slip {
    unsigned countdown;
    size_t at, bytes; /* no bytes: the command ends there */
    uint64_t value;
};

struct world {
    struct stage stage;
    struct fuzz_input script;
    struct slip slip;
    struct watcher watcher;
    struct verbs verbs;
    struct machine machines[MACHINES];
    struct device devices[HOSTS];
    struct program programs[SCRIPTED_PROGRAMS + 1];
};

typedef void action(struct program *program);

/* verbs_system.c */

void system_start(struct world *world);
void system_stop(struct world *world);

/* `state` has these bits. */
enum {
    INTERFACE_DOWN = 1,
    INTERFACE_WITHOUT_IPV4 = 2,
    INTERFACE_WITHOUT_IPV6 = 4,
    INTERFACE_STATES = 8,
};

void system_set_interface(struct device *device, unsigned state);

/* From HOSTS on they are strangers': one whose MAC is known, and one whose MAC never will be. */
struct host_address system_address(uint32_t host, bool ipv6);

/* verbs_program.c */

/* Mostly a number below `usual`, and now and then any. A script that has ended gives 0. */
uint64_t choose(struct program *program, unsigned usual);

/* Likewise one of the values, the first by default. */
#define CHOOSE(program, ...)                               \
    choose_among(program, (const uint64_t[]){__VA_ARGS__}, \
                 COUNT_OF(((const uint64_t[]){__VA_ARGS__})))
uint64_t choose_among(struct program *program, const uint64_t *values, size_t count);

/* Mostly a handle that is in use, the last by default. */
uint32_t choose_handle(struct program *program, const struct table *table);

/* Mostly a host's, IPv4 by default; or a stranger's or a group's. */
struct host_address choose_address(struct program *program);

struct program *choose_program(struct program *program);

/* Makes the slip if its turn has come, and returns the length that is left. */
size_t slip_in(struct world *world, void *bytes, size_t length);

/* These two do nothing if it is open. A device starts with a domain, a region and a queue. */
void program_open_device(struct program *program);
void program_open_cm(struct program *program, struct node *node);

/* Returns an errno, and fills `results`. `named` is a descriptor to enclose, or -1. */
int program_ask(struct program *program, struct node *node, struct command command, int named);

void program_close(struct program *program, struct node *node);
void program_vanish(struct program *program);

/* What a block of its memory holds at first. */
uint8_t program_pattern(const struct program *program, size_t block);
void program_check_memory(const struct program *program);

void world_pass_time(struct world *world, picos span);

static inline int program_tell(struct program *program, struct command command)
{
    return program_ask(program, &program->uverbs, command, -1);
}

static inline void *choose_object(struct program *program, enum object_kind kind)
{
    return object_find(program->context, kind,
                       choose_handle(program, &program->context->objects[kind]));
}

/* verbs_objects.c */

action add_domain, add_region, add_window, add_address, add_completions, add_shared_receives,
    add_pair, destroy_something, query_something, resize_something, move_pair, change_groups;

/* Makes a queue pair in each, and takes both to RTS. */
void connect_pairs(struct program *program, struct program *peer);

/* verbs_queues.c */

action post_receive, poll_completions, scribble, read_events;
void post_send(struct program *program, const struct program *peer);

/* verbs_cm.c */

action call_cm;
void listen_on(struct program *program, uint16_t port);

/* Goes some or all of the way to a connection. */
void connect_ids(struct program *program, struct program *peer);
