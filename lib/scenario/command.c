/* A shell line for a modelled host, and the hosts that it needs. */
#include <ctype.h>
#include <string.h>

#include "scenario/topology.h"
#include "scenario/workload.h"

#define DIGITS "0123456789"

static int find_host(const struct item_reader *at, const char *name, size_t length, uint32_t *host)
{
    char bare[NAME_BYTES];
    snprintf(bare, sizeof(bare), "%.*s", (int)MIN(length, sizeof(bare) - 1), name);
    if (topology_find_host(at->scenario, bare, host, at->reader->problem))
        return -1;
    struct host_spec *spec = &at->scenario->hosts[*host];
    if (spec->attach.kind == ATTACH_NONE && spec->namespace.kind == NAMESPACE_AUTOMATIC)
        spec->namespace.kind = NAMESPACE_NEW;
    return 0;
}

static int find_modelled_host(const struct item_reader *at, const char *name, size_t length,
                              uint32_t *host)
{
    if (find_host(at, name, length, host))
        return -1;
    if (at->scenario->hosts[*host].attach.kind != ATTACH_NONE)
        return FAIL(at->reader->problem,
                    "%s is attached and runs its own programs; name a host that has no `attach`",
                    at->scenario->hosts[*host].name);
    return 0;
}

/* The shell's own ${h0} is left alone. */
static int check_line(const struct item_reader *at, const char *line)
{
    if (!line[strspn(line, " \t\r\n")])
        return FAIL(at->reader->problem,
                    "it is empty; give a shell line such as \"ib_write_bw {h0}\"");
    for (const char *brace = strstr(line, "{h"); brace; brace = strstr(brace + 1, "{h")) {
        size_t digits = strspn(brace + 2, DIGITS);
        uint32_t host;
        if (!digits || brace[2 + digits] != '}' || (brace > line && brace[-1] == '$'))
            continue;
        if (find_host(at, brace + 1, digits + 1, &host))
            return -1;
        const struct host_spec *spec = &at->scenario->hosts[host];
        if (spec->attach.kind != ATTACH_NONE && !spec->addresses.count)
            return FAIL(at->reader->problem,
                        "%s is attached, so its address is not known; give it as hosts.%s.address",
                        spec->name, spec->name);
    }
    return 0;
}

static int read_listener(const struct item_reader *at, struct command_settings *command)
{
    const char *colon = strchr(command->wait_for, ':');
    char *end = NULL;
    unsigned long port =
        colon && isdigit((unsigned char)colon[1]) ? strtoul(colon + 1, &end, 10) : 0;
    if (!port || port > UINT16_MAX || *end)
        return FAIL(at->reader->problem,
                    "expected a host and a port from 1 to 65535, such as \"h0:18515\", found "
                    "\"%.80s\"",
                    command->wait_for);
    command->wait_port = (uint16_t)port;
    return find_modelled_host(at, command->wait_for, (size_t)(colon - command->wait_for),
                              &command->wait_host);
}

int command_read(struct item_reader *at)
{
    struct command_settings *command = &at->item->command;
    struct problem *problem = at->reader->problem;
    const char *host = json_string_value(at->item->from);
    if (!host)
        return setting_expected(at->reader, place_of_key(at->place, "host").text,
                                "one host such as \"h0\"", at->item->from);
    if (find_modelled_host(at, host, strlen(host), &command->host))
        return FAIL_AT(problem, "%s.host", at->place);
    if (check_line(at, command->run))
        return FAIL_AT(problem, "%s.run", at->place);
    if (command->wait_for && read_listener(at, command))
        return FAIL_AT(problem, "%s.wait_for", at->place);
    return workload_check_path_mtu(at, at->scenario->hosts[command->host].nic.mtu);
}
