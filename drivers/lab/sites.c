#include "lab/sites.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/cleaner.h"
#include "host/folder.h"
#include "host/ip.h"
#include "host/text_file.h"
#include "lab/tenants.h"
#include "lab/trunk.h"
#include "verbs/server.h"

enum {
    MTU_MARGIN = 128 /* beyond the largest path MTU: the customary 104 and a tagged header */
};

bool sites_are_required(const struct scenario *scenario)
{
    for (const struct host_spec *host = scenario->hosts;
         host < scenario->hosts + scenario->host_count; host++)
        if (host->namespace.kind != NAMESPACE_AUTOMATIC)
            return true;
    return false;
}

static uint32_t count_modelled(const struct scenario *scenario)
{
    uint32_t modelled = 0;
    for (uint32_t i = 0; i < scenario->host_count; i++)
        modelled +=
            scenario->hosts[i].attach.kind == ATTACH_NONE && !scenario->hosts[i].is_background;
    return modelled;
}

static bool gets_nic(const struct host_spec *host, uint32_t modelled)
{
    return host->attach.kind == ATTACH_NONE && !host->is_background &&
           (host->namespace.kind != NAMESPACE_AUTOMATIC || modelled <= MOST_AUTOMATIC_NAMESPACES);
}

static uint32_t hub_max_frame(const struct scenario *scenario)
{
    return (uint32_t)MIN(scenario->switching.max_frame, LARGEST_PATH_MTU + MTU_MARGIN);
}

/* Returns how many hosts get a NIC there, or -1. */
static int plan(struct sites *sites)
{
    const struct scenario *scenario = sites->verbs->fabric->scenario;
    struct namespaces *namespaces = &sites->namespaces;
    uint32_t modelled = count_modelled(scenario);
    int nics = 0;
    struct namespace *list = ARENA_ARRAY(&sites->arena, struct namespace, modelled);
    sites->list = ARENA_ARRAY(&sites->arena, struct site, modelled);
    sites->of_host = ARENA_ARRAY(&sites->arena, struct site *, scenario->host_count);
    if (!list || !sites->list || !sites->of_host)
        return -1;
    for (uint32_t i = 0; i < scenario->host_count; i++) {
        const struct namespace_spec *spec = &scenario->hosts[i].namespace;
        if (!gets_nic(&scenario->hosts[i], modelled))
            continue;
        nics++;
        if (spec->kind == NAMESPACE_OF_HOST)
            continue;
        struct namespace *namespace = &list[namespaces->count];
        namespace->path = spec->kind > NAMESPACE_OF_HOST ? spec->path : NULL;
        sites->of_host[i] = &sites->list[namespaces->count++];
        *sites->of_host[i] =
            (struct site){{.verbs = sites->verbs, .folder = -1}, &scenario->hosts[i], namespace};
    }
    for (uint32_t i = 0; i < scenario->host_count; i++)
        if (scenario->hosts[i].namespace.kind == NAMESPACE_OF_HOST)
            sites->of_host[i] = sites->of_host[scenario->hosts[i].namespace.host];
    namespaces->list = nics ? list : NULL;
    return nics;
}

static int add_nic(struct sites *sites, uint32_t host, struct problem *problem)
{
    struct site *site = sites->of_host[host];
    struct uplink *uplink = &sites->uplinks[sites->uplink_count++];
    struct device **last = &site->machine.devices;
    uint32_t number = 0;
    for (; *last; last = &(*last)->next)
        number++;
    site->machine.netlink = site->namespace->netlink;
    uplink->device = (struct device){&site->machine, .number = number, .host = host,
                                     .nic = &sites->verbs->fabric->hosts[host].modelled->nic};
    *last = &uplink->device;
    return uplink_open(uplink, site->namespace, &sites->hub, sites->namespaces.hub_netlink,
                       problem);
}

static void see_changes(struct watch *watch, picos now)
{
    const struct site *site = CONTAINER_OF(watch, struct site, changes);
    (void)now;
    for (int notices = 0; notices < 1024 && recv(watch->descriptor, NULL, 0, MSG_TRUNC) > 0;
         notices++)
        continue;
    for (struct device *device = site->machine.devices; device; device = device->next)
        device_refresh(device);
}

static bool start_serving(struct sites *sites, size_t index, const struct runtime *runtime)
{
    struct site *site = &sites->list[index];
    int changes = sites->namespaces.list[index].changes;
    sites->namespaces.list[index].changes = -1;
    site->chore = tenants_entrust(site->namespace);
    return watch_start(&site->changes, sites->verbs->watcher, changes, EPOLLIN, see_changes) &&
           (site->machine.folder = folder_make(runtime->folder, site->host->name)) >= 0 &&
           verbs_add_machine(sites->verbs, &site->machine);
}

/* For /etc/hosts. */
static bool list_hosts(const struct sites *sites, int folder)
{
    struct problem unused;
    json_t *addresses = sites_addresses(sites);
    char *lines = NULL;
    size_t length;
    char *others = text_file_load("/etc/hosts", &length, &unused);
    FILE *stream = open_memstream(&lines, &length);
    for (void *at = json_object_iter(addresses); stream && at;
         at = json_object_iter_next(addresses, at))
        fprintf(stream, "%s %s\n", json_string_value(json_object_iter_value(at)),
                json_object_iter_key(at));
    bool is_written = stream && fclose(stream) == 0 &&
                      folder_write(folder, HOSTS_FILE_NAME, "%s%s", lines, others ? others : "") &&
                      fchmodat(folder, HOSTS_FILE_NAME, 0644, 0) == 0;
    free(lines);
    free(others);
    json_decref(addresses);
    return is_written;
}

static int add_nics(struct sites *sites, struct problem *problem)
{
    const struct scenario *scenario = sites->verbs->fabric->scenario;
    /* The host that a site is named after has its first device. */
    for (int joins = 0; joins <= 1; joins++)
        for (uint32_t i = 0; i < scenario->host_count; i++)
            if (sites->of_host[i] &&
                (scenario->hosts[i].namespace.kind == NAMESPACE_OF_HOST) == joins &&
                add_nic(sites, i, problem))
                return FAIL_AT(problem, "hosts.%s", scenario->hosts[i].name);
    return 0;
}

static int check_distinct(const struct sites *sites, struct problem *problem)
{
    const struct namespaces *all = &sites->namespaces;
    for (size_t i = 0; i < all->count; i++) {
        for (size_t other = 0; all->list[i].path && other < i; other++) {
            struct stat ours;
            struct stat theirs;
            if (fstat(all->list[i].self, &ours) == 0 &&
                fstat(all->list[other].self, &theirs) == 0 && ours.st_ino == theirs.st_ino)
                return FAIL(problem, "hosts.%s.namespace: %s is there too; write \"%s\" to join it",
                            sites->list[i].host->name, sites->list[other].host->name,
                            sites->list[other].host->name);
        }
    }
    return 0;
}

int sites_open(struct sites *sites, struct verbs *verbs, const struct runtime *runtime,
               struct problem *problem)
{
    struct namespaces *namespaces = &sites->namespaces;
    sites->verbs = verbs;
    int nics = plan(sites);
    if (nics <= 0)
        return nics ? FAIL_NO_MEMORY(problem) : 0;
    if (namespaces_open(namespaces, problem))
        return namespaces->failed == namespaces->count
                   ? -1
                   : FAIL_AT(problem, "hosts.%s.namespace",
                             sites->list[namespaces->failed].host->name);
    int packets = namespaces->hub_packets;
    namespaces->hub_packets = -1;
    sites->hub.max_frame = hub_max_frame(verbs->fabric->scenario);
    if (trunk_open(&sites->hub, verbs, packets, 0, problem) || check_distinct(sites, problem))
        return -1;
    if (!(sites->uplinks = ARENA_ARRAY(&sites->arena, struct uplink, (size_t)nics)))
        return FAIL_NO_MEMORY(problem);
    if (add_nics(sites, problem))
        return -1;
    size_t served = 0;
    while (served < namespaces->count && start_serving(sites, served, runtime))
        served++;
    if (served < namespaces->count || !list_hosts(sites, runtime->folder))
        return FAIL(problem, "cannot write the hosts' files in %s (%s); make room there",
                    runtime->path, strerror(errno));
    return 0;
}

void sites_close(struct sites *sites)
{
    for (uint32_t i = 0; i < sites->uplink_count; i++)
        uplink_close(&sites->uplinks[i]);
    for (size_t i = 0; i < sites->namespaces.count; i++) {
        watch_stop(&sites->list[i].changes);
        cleaner_forget(&sites->list[i].chore);
        if (sites->list[i].machine.folder >= 0)
            close(sites->list[i].machine.folder);
    }
    trunk_close(&sites->hub);
    namespaces_close(&sites->namespaces);
    arena_release(&sites->arena);
    *sites = (struct sites){.verbs = sites->verbs};
}

bool site_listens(const struct site *site, uint16_t port)
{
    return verbs_listens(&site->machine, port) ||
           ip_has_tcp_listener(site->namespace->diagnostics, port);
}

/* The one that was given first, or else the first but the link-local one. */
static const struct host_address *address_of(const struct sites *sites, uint32_t host)
{
    const struct host_addresses *given = &sites->verbs->fabric->scenario->hosts[host].addresses;
    const struct site *site = sites_find(sites, host);
    if (given->count || !site)
        return given->count ? given->list : NULL;
    const struct device *device = site->machine.devices;
    while (device->host != host)
        device = device->next;
    for (int index = 1; index < GIDS; index++)
        if (device->gids[index].is_set)
            return &device->gids[index].address;
    return NULL;
}

json_t *sites_addresses(const struct sites *sites)
{
    const struct scenario *scenario = sites->verbs->fabric->scenario;
    json_t *addresses = json_object();
    for (uint32_t host = 0; host < scenario->host_count; host++) {
        const struct host_address *address = address_of(sites, host);
        if (address)
            json_object_set_new(addresses, scenario->hosts[host].name,
                                json_string(ip_text_of(address).text));
    }
    return addresses;
}

struct sites_demand sites_demand(const struct scenario *scenario)
{
    struct sites_demand demand = {0};
    uint32_t modelled = count_modelled(scenario);
    for (const struct host_spec *host = scenario->hosts;
         host < scenario->hosts + scenario->host_count; host++) {
        if (!gets_nic(host, modelled))
            continue;
        /* A veth that is taken over brings its own MTU. */
        uint32_t longest = host->namespace.kind >= NAMESPACE_OF_HOST
                               ? (uint32_t)scenario->switching.max_frame
                               : hub_max_frame(scenario);
        demand.longest_frame = MAX(demand.longest_frame, longest);
        demand.bytes += edge_queue_limit(host->edge.queue, false) +
                        (host->nic.receive.drain == UNLIMITED ? 0 : host->nic.receive.buffer);
        demand.frames += MOST_BATCHED_FRAMES;
    }
    return demand;
}

void sites_count_losses(struct sites *sites)
{
    trunk_count_losses(&sites->hub);
    for (uint32_t i = 0; i < sites->uplink_count; i++)
        trunk_count_losses(&sites->uplinks[i].its_own);
}
