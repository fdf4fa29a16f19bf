#include "port_settings.h"

#include <string.h>

static const struct {
    const char *group, *key;
} shared_keys[] = {
    {"switch", "max_frame"}, {"nic", "mtu"},  {"live", "ring"},      {"live", "frames"},
    {"live", "hugepages"},   {"live", "eal"}, {"live", "telemetry"}, {"", "pci"},
};

static const char *const host_keys[] = {"attach", "mac", "pci"};

static void copy(json_t *settings, const json_t *object, const char *place, const char *key)
{
    json_t *value = json_object_get(object, key);
    if (value)
        json_object_set(settings, place_of_key(place, key).text, value);
}

static bool has_port(const json_t *host)
{
    const char *attach = json_string_value(json_object_get(host, "attach"));
    return attach && strncmp(attach, "pcap:", strlen("pcap:")) != 0;
}

json_t *port_settings(json_t *document)
{
    json_t *settings = json_object();
    json_t *hosts = json_object_get(document, "hosts");
    for (void *at = json_object_iter(hosts); at; at = json_object_iter_next(hosts, at))
        for (size_t i = 0; has_port(json_object_iter_value(at)) && i < COUNT_OF(host_keys); i++)
            copy(settings, json_object_iter_value(at),
                 place_of_key("hosts", json_object_iter_key(at)).text, host_keys[i]);
    for (size_t i = 0; json_object_size(settings) && i < COUNT_OF(shared_keys); i++) {
        const char *group = shared_keys[i].group;
        copy(settings, *group ? json_object_get(document, group) : document, group,
             shared_keys[i].key);
    }
    return settings;
}

static const char *first_unmatched(json_t *some, const json_t *others)
{
    for (void *at = json_object_iter(some); at; at = json_object_iter_next(some, at))
        if (!json_equal(json_object_iter_value(at),
                        json_object_get(others, json_object_iter_key(at))))
            return json_object_iter_key(at);
    return NULL;
}

struct place port_settings_difference(json_t *some, json_t *others)
{
    const char *path = first_unmatched(some, others);
    if (!path)
        path = first_unmatched(others, some);
    return place_of_key("", path ? path : "");
}
