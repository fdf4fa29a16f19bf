/* Which ports there are, and their links. The host on EthernetN is hN. */
#include <math.h>
#include <string.h>

#include "import/draft.h"
#include "import/formats.h"
#include "import/sonic/sonic.h"

#define ASSUMED_CABLE "5m"

enum {
    ASSUMED_PORTS = 9,
    ASSUMED_SPEED = 100000,
    USUAL_BUFFER = 32000000,
    USUAL_MTU = 9100,
    TAGGED_HEADER = 18,
    PICOS_A_METRE = 5000,
};

static const json_t *cables_of(const struct sonic *sonic, const char *port)
{
    const char *name;
    json_t *row;
    json_object_foreach (json_object_get(sonic->tables, "CABLE_LENGTH"), name, row)
        if (json_object_get(row, port))
            return row;
    return NULL;
}

/* Without a PORT table, a port that is down shows by the empty profiles that it is given. */
static bool is_up(struct sonic *sonic, const char *port)
{
    if (sonic_has_table(sonic, "PORT"))
        return sonic_flag(sonic, sonic_row(sonic, "PORT", port), "admin_status", "down", "up");
    return !strstr(sonic_text(sonic_indexed_row(sonic, "BUFFER_PG", port, 0), "profile"),
                   "zero_profile");
}

static void add_names(json_t *names, json_t *table)
{
    const char *key;
    json_t *row;
    json_object_foreach (table, key, row)
        if (strcasecmp(key, "global") != 0 && *key != ' ' && strncmp(key, "CPU", 3) != 0)
            json_object_setn_new(names, key, strcspn(key, "|"), json_null());
}

/* A port's name that is misspelt in one table would lose that table's settings unnoticed. */
static void note_strangers(struct sonic *sonic, json_t *names)
{
    static const char *const tables[] = {"PORT_QOS_MAP", "BUFFER_PG", "BUFFER_QUEUE", "QUEUE",
                                         "PFC_WD"};
    json_t *strangers = json_object();
    const char *name;
    json_t *unused;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        add_names(strangers, json_object_get(sonic->tables, tables[i]));
    json_object_foreach (names, name, unused)
        json_object_del(strangers, name);
    draft_note_keys(sonic->import, "These have rows but are not among the ports", strangers);
}

/* From the first table that knows of any. */
static json_t *list_names(struct sonic *sonic)
{
    static const char *const tables[] = {"PORT", "PORT_QOS_MAP", "BUFFER_PG", "BUFFER_QUEUE",
                                         "QUEUE"};
    json_t *names = json_object();
    const char *key;
    json_t *row;
    void *next;
    for (size_t i = 0; i < COUNT_OF(tables) && !json_object_size(names); i++)
        add_names(names, json_object_get(sonic->tables, tables[i]));
    json_object_foreach (json_object_get(sonic->tables, "CABLE_LENGTH"), key, row)
        if (!json_object_size(names))
            add_names(names, row);
    size_t named = json_object_size(names);
    note_strangers(sonic, names);
    json_object_foreach_safe (names, next, key, row)
        if (!is_up(sonic, key))
            json_object_del(names, key);
    if (json_object_size(names) < named)
        draft_note(sonic->import, "Of %zu ports, the %zu that are down are left out.", named,
                   named - json_object_size(names));
    for (int i = 0; !named && i < ASSUMED_PORTS; i++) {
        char name[24];
        snprintf(name, sizeof(name), "Ethernet%d", i);
        json_object_set_new(names, name, json_null());
        draft_note(sonic->import, "No file names a port, so %d are assumed.", ASSUMED_PORTS);
    }
    return names;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp(((const struct sonic_port *)left)->name,
                      ((const struct sonic_port *)right)->name);
}

static void number_hosts(struct sonic *sonic)
{
    const size_t prefix = strlen("Ethernet");
    bool are_numbered = true;
    qsort(sonic->ports, sonic->port_count, sizeof(*sonic->ports), by_name);
    for (struct sonic_port *port = sonic->ports; port < sonic->ports + sonic->port_count; port++) {
        char plain[32];
        port->host = strlen(port->name) > prefix ? strtol(port->name + prefix, NULL, 10) : 0;
        snprintf(plain, sizeof(plain), "Ethernet%ld", port->host);
        are_numbered &= strcmp(plain, port->name) == 0 && port->host >= 0 && port->host < MAX_HOSTS;
    }
    for (size_t i = 0; !are_numbered && i < sonic->port_count; i++)
        sonic->ports[i].host = (int64_t)i;
    draft_note(sonic->import,
               "The switch is s0, and each port has a modelled host with rocelab's "
               "NIC: %s.",
               are_numbered ? "hN on EthernetN" : "from h0 up, in the order of the ports' names");
}

/* A lossless profile's name holds the speed for which it was made. */
static int64_t guess_speed(struct sonic *sonic, const char *port)
{
    int64_t speed = 0;
    const char *name;
    json_t *row;
    for (int group = 0; group < PRIORITIES; group++) {
        name = sonic_text(sonic_indexed_row(sonic, "BUFFER_PG", port, group), "profile");
        if (strncmp(name, SONIC_DERIVED_PREFIX, strlen(SONIC_DERIVED_PREFIX)) == 0)
            speed = strtol(name + strlen(SONIC_DERIVED_PREFIX), NULL, 10);
    }
    if (speed > 0 && speed <= 10000000)
        return speed;
    speed = 0;
    json_object_foreach (sonic->lookup, name, row)
        speed = MAX(speed, sonic_number(sonic, row, "speed", 1, 10000000, 0));
    speed = speed ? speed : ASSUMED_SPEED;
    draft_note_on(sonic->import, "topology.rate",
                  "Ports whose speed no PORT table gives are assumed to run at %s.",
                  RATE_TEXT(speed * 1000000));
    return speed;
}

static void note_missing_cable(struct sonic *sonic, const char *port)
{
    const char *name;
    json_t *row;
    draft_note_on(sonic->import, "topology.delay",
                  "Cables that CABLE_LENGTH lacks are assumed to be " ASSUMED_CABLE ".");
    json_object_foreach (json_object_get(sonic->tables, "CABLE_LENGTH"), name, row)
        for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at))
            if (strcasecmp(json_object_iter_key(at), port) == 0)
                draft_note(sonic->import,
                           "CABLE_LENGTH's %.40s is not the port %.40s: case counts.",
                           json_object_iter_key(at), port);
}

static json_t *link_port(struct sonic *sonic, struct sonic_port *port)
{
    const json_t *row = sonic_row(sonic, "PORT", port->name);
    const json_t *cables = cables_of(sonic, port->name);
    char *unit;
    port->speed = sonic_number(sonic, row, "speed", 1, 10000000, 0);
    port->speed = port->speed ? port->speed : guess_speed(sonic, port->name);
    port->cable = cables ? sonic_text(cables, port->name) : ASSUMED_CABLE;
    double metres = strtod(port->cable, &unit);
    if (unit == port->cable || strcmp(unit, "m") != 0 || !(metres >= 0 && metres < 1e9)) {
        sonic_refuse(sonic, cables, port->name, "a length such as \"40m\"");
        metres = 0;
    }
    if (!cables)
        note_missing_cable(sonic, port->name);
    if (sonic_flag(sonic, row, "pfc_asym", "off", "on"))
        draft_note(sonic->import, "pfc_asym is not carried over: a port obeys pauses only in its "
                                  "lossless priorities.");
    return draft_link(json_sprintf("h%ld<->s0", port->host), port->speed * 1000000,
                      llround(metres * PICOS_A_METRE));
}

static void write_frame_size(struct sonic *sonic)
{
    int64_t least = UNLIMITED;
    int64_t most = 0;
    int64_t path_mtu = LARGEST_PATH_MTU;
    for (size_t i = 0; i < sonic->port_count; i++) {
        int64_t mtu = sonic_number(sonic, sonic_row(sonic, "PORT", sonic->ports[i].name), "mtu",
                                   576, 15000, USUAL_MTU);
        least = MIN(least, mtu);
        most = MAX(most, mtu);
    }
    while (path_mtu + PATH_MTU_OVERHEAD > least)
        path_mtu /= 2;
    if (least != most)
        draft_note_on(sonic->import, "switch.max_frame",
                      "The ports' MTUs run from %ld to %ld. A switch has one here, so "
                      "all have the least.",
                      least, most);
    draft_set(sonic->import->scenario, "switch.max_frame", json_integer(least + TAGGED_HEADER));
    draft_set(sonic->import->scenario, "nic",
              json_pack("{sIsi}", "mtu", (json_int_t)path_mtu, "dscp", SONIC_USUAL_DSCP));
}

static int write_scenario(struct sonic *sonic, json_t *names)
{
    struct import *import = sonic->import;
    size_t count = json_object_size(names);
    if (sonic->has_failed)
        return -1;
    if (count < 2 || count > MAX_PORTS)
        return FAIL(import->problem,
                    "%zu of the ports are up, and it takes 2 to %d; give them "
                    "\"admin_status\": \"up\" in PORT",
                    count, MAX_PORTS);
    if (!(sonic->ports = calloc(count, sizeof(*sonic->ports))))
        return FAIL_NO_MEMORY(import->problem);
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        sonic->ports[sonic->port_count++].name = json_object_iter_key(at);
    number_hosts(sonic);

    json_t *links = json_array();
    json_t *hosts = json_array();
    json_t *settings = json_object();
    int64_t slowest = UNLIMITED;
    for (struct sonic_port *port = sonic->ports; port < sonic->ports + count; port++) {
        char name[32];
        snprintf(name, sizeof(name), "s0->h%ld", port->host);
        port->settings = json_object();
        json_object_set_new(settings, name, port->settings);
        json_array_append_new(links, link_port(sonic, port));
        /* The slowest port receives, so that the senders are sure to outrun it. */
        json_array_insert_new(hosts, port->speed < slowest ? 0 : json_array_size(hosts),
                              draft_host(port->host));
        slowest = MIN(slowest, port->speed);
    }
    draft_graph(import, json_pack("[s]", "s0"), links,
                (size_t)sonic->ports[count - 1].host >= count);
    write_frame_size(sonic);
    sonic_write_qos(sonic);
    sonic_write_buffers(sonic);
    draft_ports(import, settings);
    /* Enough to overflow the buffer, which is where lossy and lossless classes differ. */
    draft_trial_incast(import, hosts, 3 * (sonic->buffer ? sonic->buffer : USUAL_BUFFER));
    return sonic->has_failed ? -1 : 0;
}

int sonic_import(struct import *import)
{
    struct sonic sonic = {import, json_object(), json_object()};
    json_t *names = sonic_read_files(&sonic) ? NULL : list_names(&sonic);
    int status = names ? write_scenario(&sonic, names) : -1;
    json_decref(names);
    json_decref(sonic.tables);
    json_decref(sonic.lookup);
    free(sonic.ports);
    return status;
}
