#include "dpdk/eal.h"

#include <errno.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "dpdk/pci/cores.h"
#include "host/cleaner.h"

#define FILE_PREFIX "rocelab-%d"

enum {
    MOST_ARGUMENTS = 128,
    BASE_MEGABYTES = 32,
};

/* Like the EAL itself, this is the whole process's. */
static struct {
    char devices[RTE_MAX_ETHPORTS][512]; /* as arguments */
    int device_count, node;
    bool has_one_thread;
    struct cores cores;
} machine = {.node = -1};

struct arguments {
    char *values[MOST_ARGUMENTS];
    int count;
};

static void add(struct arguments *arguments, const char *value)
{
    if (arguments->count < MOST_ARGUMENTS - 1)
        arguments->values[arguments->count++] = (char *)value;
}

/* Whether the user gave any of these options, each named by its beginning. */
static bool given(const struct arguments *users, const char *const *options)
{
    for (; *options; options++)
        for (int i = 0; i < users->count; i++)
            if (strncmp(users->values[i], *options, strlen(*options)) == 0)
                return true;
    return false;
}

#define GIVEN(users, ...) given(users, (const char *const[]){__VA_ARGS__, NULL})

int eal_add_device(const char *address, const char *options, int node, struct problem *problem)
{
    if (machine.device_count == RTE_MAX_ETHPORTS)
        return FAIL(problem, "DPDK takes at most %d NICs; attach fewer", RTE_MAX_ETHPORTS);
    if (snprintf(machine.devices[machine.device_count], sizeof(*machine.devices), "--allow=%s%s%s",
                 address, *options ? "," : "", options) >= (int)sizeof(*machine.devices))
        return FAIL(problem, "pci.driver_options is too long; keep it under 450 bytes");
    if (!machine.device_count++)
        machine.node = node;
    return 0;
}

bool eal_has_devices(void)
{
    return machine.device_count;
}

bool eal_has_one_thread(void)
{
    return machine.has_one_thread;
}

int eal_node(void)
{
    return machine.node;
}

/* "0@(2,3)": one lcore that may run on any of them, since the EAL would pin it otherwise. */
static void describe_cores(const cpu_set_t *cores, char *text, size_t room)
{
    size_t used = (size_t)snprintf(text, room, "--lcores=0@(");
    for (int core = 0; core < CPU_SETSIZE && used + 8 < room; core++)
        if (CPU_ISSET(core, cores))
            used += (size_t)snprintf(text + used, room - used, "%d,", core);
    text[used - 1] = ')';
}

static void remove_folder(void)
{
    rmdir(rte_eal_get_runtime_dir());
}

/* The EAL tells where that is only once it has started, so this follows its rule. */
static void entrust_folder(void)
{
    const char *base = getenv("RUNTIME_DIRECTORY");
    char path[PATH_MAX];
    if (!base)
        base = getuid() ? getenv("XDG_RUNTIME_DIR") : "/var/run";
    snprintf(path, sizeof(path), "%s/dpdk/" FILE_PREFIX, base ? base : "/tmp", getpid());
    cleaner_add_path(path);
}

int eal_start(const struct live_settings *settings, uint32_t frames, uint32_t workers,
              struct problem *problem)
{
    /* The EAL keeps pointers into its arguments. */
    static char words[1024];
    static char cores[4096];
    static char memory[32];
    static char prefix[48];
    struct arguments users = {0};
    struct arguments all = {{"rocelab", "--log-level=*:error"}, 2};
    char *rest;
    snprintf(words, sizeof(words), "%s", settings->eal);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        add(&users, word);
    cpu_set_t allowed;
    cpu_set_t near = cores_of_node(machine.node);
    sched_getaffinity(0, sizeof(allowed), &allowed);
    machine.cores = cores_share(&allowed, &near);
    machine.has_one_thread = workers == 1 && !machine.device_count;
    describe_cores(&machine.cores.worker, cores, sizeof(cores));
    /* Packet buffers lie outside the EAL's memory, but the list of them does not. */
    snprintf(memory, sizeof(memory), "-m%zu", BASE_MEGABYTES + (frames * sizeof(void *) >> 20));
    snprintf(prefix, sizeof(prefix), "--file-prefix=" FILE_PREFIX, getpid());

    bool huge = settings->hugepages || machine.device_count ||
                GIVEN(&users, "--huge", "--socket-mem", "--in-memory");
    if (!settings->telemetry)
        add(&all, "--no-telemetry");
    add(&all, huge ? "--in-memory" : "--no-huge");
    if (!huge)
        add(&all, "--no-shconf");
    if (!huge && !GIVEN(&users, "-m"))
        add(&all, memory);
    if (!GIVEN(&users, "-l", "-c", "--lcores"))
        add(&all, cores);
    for (int i = 0; i < machine.device_count; i++)
        add(&all, machine.devices[i]);
    if (!machine.device_count && !GIVEN(&users, "-a", "--allow"))
        add(&all, "--no-pci");
    bool own_folder = !GIVEN(&users, "--file-prefix");
    if (own_folder) {
        add(&all, prefix);
        entrust_folder();
    }
    for (int i = 0; i < users.count; i++)
        add(&all, users.values[i]);

    /* Its usage text and some of its logging go to standard output, where results belong. */
    int output = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    rte_openlog_stream(stderr);
    optind = 1;
    if (own_folder && settings->telemetry) /* so it runs after the EAL has removed its socket */
        atexit(remove_folder);
    int error = rte_eal_init(all.count, all.values) < 0 ? rte_errno : 0;
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    close(output);
    if (own_folder && !settings->telemetry)
        remove_folder(); /* made even though nothing is put in it */
    sched_getaffinity(0, sizeof(machine.cores.worker), &machine.cores.worker); /* -l moves it */

    if (error && machine.device_count)
        return FAIL(problem,
                    "DPDK could not start with the NICs (%s); its own reason is above. Check "
                    "pci.driver_options and live.eal, and the rights to hugepages and `ulimit -l`",
                    rte_strerror(error));
    if (error && huge)
        return FAIL(problem,
                    "live.hugepages: DPDK could not start (%s); reserve some (sysctl "
                    "vm.nr_hugepages=512) or turn it off",
                    rte_strerror(error));
    if (error)
        return FAIL(problem, "live.eal: DPDK could not start (%s); check these arguments",
                    rte_strerror(error));
    return 0;
}

static int start_thread(pthread_t *thread, const cpu_set_t *cores, thread_body *body, void *context,
                        struct problem *problem)
{
    if (helper_thread_start_on(thread, cores, body, context))
        return 0;
    return FAIL(problem, "cannot start a thread (%s); raise `ulimit -u`", strerror(errno));
}

int eal_start_helper(pthread_t *thread, thread_body *body, void *context, struct problem *problem)
{
    return start_thread(thread, &machine.cores.allowed, body, context, problem);
}

int eal_start_io_core(pthread_t *thread, int node, thread_body *body, void *context,
                      struct problem *problem)
{
    cpu_set_t near = cores_of_node(node);
    int core = cores_take(&machine.cores, &near);
    if (core < 0)
        return FAIL(problem, "no core is left for its I/O, beside one for the worker; lower "
                             "pci.cores, or allow rocelab more cores");
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(core, &own);
    sched_setaffinity(0, sizeof(machine.cores.worker), &machine.cores.worker);
    return start_thread(thread, &own, body, context, problem);
}
