/* The key that decides a setting at one place, since a more general one would not reach it. */
#pragma once

#include "fabric/fabric.h"

struct key {
    struct place place;
    char text[512]; /* for a sentence: with the tier's key too, if the value may come from there */
};

/* A member of `struct switch_settings`, and its path below `switch`. */
struct member {
    const char *path;
    size_t offset, size;
};

struct key key_of_switch(const struct scenario *scenario, uint32_t index, struct member member);
struct key key_of_port(const struct scenario *scenario, uint32_t direction, struct member member);

/* `path` begins with "nic" or "edge". */
struct key key_of_host(const struct host_spec *host, const char *path, bool is_its_own);

#define MEMBER(name)                                                \
    ((struct member){#name, offsetof(struct switch_settings, name), \
                     sizeof(((struct switch_settings *)NULL)->name)})
#define SWITCH_KEY(fabric, node, name) \
    key_of_switch((fabric)->scenario, (node)->index, MEMBER(name))
#define PORT_KEY(fabric, at, name) \
    key_of_port((fabric)->scenario, (at)->port.direction, MEMBER(name))
#define HOST_KEY(scenario, host, key) key_of_host(host, #key, (host)->key != (scenario)->key)

/* Of two hosts that differ, the one that has a value of its own. */
#define KEY_OF_EITHER(scenario, a, b, key) \
    HOST_KEY(scenario, (a)->key != (scenario)->key ? (a) : (b), key)
