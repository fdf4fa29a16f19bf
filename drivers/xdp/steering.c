#include "xdp/steering.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/if_link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEVICE_BOUND = 1 << 6, /* BPF_F_XDP_DEV_BOUND_ONLY, which is newer than Debian's headers */
};

/* steer.bpf.c, as meson.build compiles and embeds it. */
extern const char steer_plain[], steer_with_tags[];
extern const unsigned long steer_plain_bytes, steer_with_tags_bytes;

/* NULL with errno set. */
static struct bpf_object *load(const struct netdev *netdev, bool reads_tags)
{
    struct bpf_object *object =
        reads_tags ? bpf_object__open_mem(steer_with_tags, steer_with_tags_bytes, NULL)
                   : bpf_object__open_mem(steer_plain, steer_plain_bytes, NULL);
    if (!object)
        return NULL;
    struct bpf_program *program = bpf_object__next_program(object, NULL);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "sockets"), netdev->queues);
    bpf_program__set_flags(program, (netdev->needs_multi_buffer ? BPF_F_XDP_HAS_FRAGS : 0) |
                                        (reads_tags ? DEVICE_BOUND : 0));
    if (reads_tags)
        bpf_program__set_ifindex(program, (uint32_t)netdev->facts.index);
    int status = bpf_object__load(object);
    if (status == 0)
        return object;
    bpf_object__close(object);
    errno = -status;
    return NULL;
}

/* False with errno set. */
static bool try_attaching(struct steering *steering, const struct netdev *netdev, bool is_native,
                          bool reads_tags)
{
    struct bpf_object *object = load(netdev, reads_tags);
    if (!object)
        return false;
    LIBBPF_OPTS(bpf_link_create_opts, options,
                .flags = is_native ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE);
    int link = bpf_link_create(bpf_program__fd(bpf_object__next_program(object, NULL)),
                               netdev->facts.index, BPF_XDP, &options);
    if (link < 0) {
        bpf_object__close(object);
        errno = -link;
        return false;
    }
    steering->object = object;
    steering->link = link;
    steering->is_native = is_native;
    steering->reads_tags = reads_tags;
    steering->sockets = bpf_object__find_map_fd_by_name(object, "sockets");
    steering->takes_all = bpf_object__find_map_fd_by_name(object, "takes_all");
    steering->counts = bpf_object__find_map_fd_by_name(object, "counts");
    return true;
}

static int refuse(const struct netdev *netdev, struct problem *problem)
{
    const char *name = netdev->name;
    if (errno == EPERM || errno == EACCES)
        return netdev_refuse_privilege(netdev, problem);
    if (errno == EBUSY || errno == EEXIST)
        return FAIL(problem,
                    "another XDP program is attached to %s, or to a device above it; stop its "
                    "owner, or run `ip link set %s xdp off` (`xdpgeneric off` if `ip link` says "
                    "so)",
                    name, name);
    if (errno == EINVAL && netdev->needs_multi_buffer)
        return netdev_refuse_multi_buffer(netdev, problem);
    return FAIL(problem,
                "cannot attach an XDP program to %s (%s); it needs Linux 5.9 with BPF and "
                "CONFIG_XDP_SOCKETS, so attach with af_packet:%s",
                name, strerror(errno), name);
}

int steering_attach(struct steering *steering, const struct netdev *netdev, struct problem *problem)
{
    libbpf_set_print(NULL); /* attempts that fail are expected */
    steering->cores = libbpf_num_possible_cpus();
    if (steering->cores < 0)
        return FAIL(problem, "cannot count the processors (%s); mount /sys", strerror(errno));
    steering->by_core = calloc((size_t)steering->cores, sizeof(*steering->by_core));
    if (!steering->by_core)
        return FAIL_NO_MEMORY(problem);
    if ((netdev->may_strip_tags && try_attaching(steering, netdev, true, true)) ||
        try_attaching(steering, netdev, true, false))
        return 0;
    steering->native_error = errno;
    return try_attaching(steering, netdev, false, false) ? 0 : refuse(netdev, problem);
}

void steering_detach(struct steering *steering)
{
    if (steering->object)
        close(steering->link);
    bpf_object__close(steering->object);
    free(steering->by_core);
}

bool steering_add_socket(const struct steering *steering, uint32_t queue, int socket)
{
    return bpf_map_update_elem(steering->sockets, &queue, &socket, BPF_ANY) == 0;
}

void steering_take_all(const struct steering *steering, bool all)
{
    bpf_map_update_elem(steering->takes_all, &(uint32_t){0}, &(uint32_t){all}, BPF_ANY);
}

struct steer_counts steering_counts(const struct steering *steering)
{
    struct steer_counts sum = {0};
    bpf_map_lookup_elem(steering->counts, &(uint32_t){0}, steering->by_core);
    for (int core = 0; core < steering->cores; core++) {
        for (int counter = 0; counter < STEER_COUNTERS; counter++)
            sum.frames[counter] += steering->by_core[core].frames[counter];
        sum.tag_unknown += steering->by_core[core].tag_unknown;
    }
    return sum;
}
