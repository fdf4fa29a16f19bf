#include "lab/site_requests.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/warning.h"
#include "scenario/topology.h"
#include "telemetry/cells.h"
#include "verbs/context.h"
#include "verbs/event_pipe.h"
#include "verbs/sysfs.h"

static json_t *describe_nic(const struct lab *lab, const struct device *device,
                            const json_t *addresses)
{
    const char *name = lab->fabric->scenario->hosts[device->host].name;
    const struct site *site = sites_find(&lab->sites, device->host);
    json_int_t opened = 0;
    for (const struct context *context = LIST_FIRST(&lab->verbs.contexts); context;
         context = LIST_NEXT(context, peers))
        opened += context->device == device;
    return json_pack("{sssO?sssssosIsI}", "name", name, "address", json_object_get(addresses, name),
                     "namespace", site->host->name, "interface", device->interface_name, "device",
                     json_sprintf("rxe%u", device->number), "opened", opened, "queue_pairs",
                     (json_int_t)device->nic->qps.count);
}

json_t *site_requests_hosts(const struct lab *lab)
{
    json_t *addresses = sites_addresses(&lab->sites);
    json_t *hosts = json_array();
    for (uint32_t i = 0; i < lab->sites.uplink_count; i++)
        json_array_append_new(hosts, describe_nic(lab, &lab->sites.uplinks[i].device, addresses));
    json_decref(addresses);
    return hosts;
}

static struct site *find_site(const struct question *question)
{
    const struct lab *lab = question->lab;
    const char *name = text_at(question->request, "host");
    struct problem *problem = question->problem;
    uint32_t host;
    if (topology_find_host(lab->fabric->scenario, name ? name : "", &host, problem))
        return NULL;
    struct site *site = sites_find(&lab->sites, host);
    if (site)
        return site;
    if (!lab->fabric->hosts[host].modelled)
        problem_describe(problem, "%s is attached, and runs its own programs; name a modelled host",
                         name);
    else if (*lab->lack.text)
        *problem = lab->lack;
    else
        problem_describe(problem,
                         "among over %d hosts only those that ask get a namespace; start the "
                         "fabric with --set hosts.%s.namespace=new",
                         MOST_AUTOMATIC_NAMESPACES, name);
    return NULL;
}

json_t *site_requests_listens(const struct question *question)
{
    json_int_t port = json_integer_value(json_object_get(question->request, "port"));
    const struct site *site = find_site(question);
    if (site && (port < 1 || port > UINT16_MAX))
        problem_describe(question->problem, "expected a `port` from 1 to 65535");
    else if (site)
        return json_pack("{sb}", "listens", site_listens(site, (uint16_t)port));
    return NULL;
}

json_t *site_requests_enter(const struct question *question)
{
    struct lab *lab = question->lab;
    const struct scenario *scenario = lab->fabric->scenario;
    struct site *site = find_site(question);
    if (!site || question_comes_too_late(question))
        return NULL;
    int owner = lab->sites.namespaces.owner;
    /* The lifeline is opened anew, because each program's must signal another process. */
    struct enclosures given = {{event_pipe_reader(lab->lifeline),
                                fcntl(site->namespace->self, F_DUPFD_CLOEXEC, 0),
                                owner < 0 ? 0 : fcntl(owner, F_DUPFD_CLOEXEC, 0)},
                               owner < 0 ? 2 : 3};
    if (MIN(given.descriptors[0], MIN(given.descriptors[1], given.descriptors[2])) < 0) {
        problem_describe(question->problem,
                         "the fabric has run out of descriptors; raise `ulimit -Hn`");
        enclosures_close(&given);
        return NULL;
    }
    question->reply->given = given;
    site->machine.was_entered = true;
    for (struct device *device = site->machine.devices; device; device = device->next)
        sysfs_show_counters(device);
    return json_pack("{sisssssosIsfsIsIsbso}", "pid", getpid(), "fabric", lab->runtime.name, "site",
                     site->host->name, "folder", json_text(lab->runtime.path), "process",
                     (json_int_t)site->host->namespace.process, "dilation", scenario->dilation,
                     "monotonic_start", (json_int_t)lab->verbs.clock.start, "real_start",
                     (json_int_t)lab->real_start, "idle", scenario->live.programs == PROGRAMS_IDLE,
                     "addresses", sites_addresses(&lab->sites));
}
