#include "dpdk/eal.h"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_ARGUMENTS = 128,
    BASE_MEGABYTES = 32,
};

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

/* "0@(2,3)": one lcore that may run wherever we may now, since the EAL would pin it otherwise. */
static void describe_cores(char *text, size_t room)
{
    cpu_set_t cores;
    sched_getaffinity(0, sizeof(cores), &cores);
    size_t used = (size_t)snprintf(text, room, "--lcores=0@(");
    for (int core = 0; core < CPU_SETSIZE && used + 8 < room; core++)
        if (CPU_ISSET(core, &cores))
            used += (size_t)snprintf(text + used, room - used, "%d,", core);
    text[used - 1] = ')';
}

int eal_start(const struct live_settings *settings, uint32_t frames, struct problem *problem)
{
    /* The EAL keeps pointers into its arguments. */
    static char words[1024];
    static char cores[4096];
    static char memory[32];
    static char prefix[48];
    struct arguments users = {0};
    struct arguments all = {{"rocelab", "--log-level=*:error", "--no-telemetry"}, 3};
    char *rest;
    snprintf(words, sizeof(words), "%s", settings->eal);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        add(&users, word);
    describe_cores(cores, sizeof(cores));
    /* Packet buffers lie outside the EAL's memory, but the list of them does not. */
    snprintf(memory, sizeof(memory), "-m%zu", BASE_MEGABYTES + (frames * sizeof(void *) >> 20));
    snprintf(prefix, sizeof(prefix), "--file-prefix=rocelab-%d", getpid());

    bool huge = settings->hugepages || GIVEN(&users, "--huge", "--socket-mem", "--in-memory");
    add(&all, huge ? "--in-memory" : "--no-huge");
    if (!huge)
        add(&all, "--no-shconf");
    if (!huge && !GIVEN(&users, "-m"))
        add(&all, memory);
    if (!GIVEN(&users, "-l", "-c", "--lcores"))
        add(&all, cores);
    if (!GIVEN(&users, "-a", "--allow"))
        add(&all, "--no-pci");
    bool own_folder = !GIVEN(&users, "--file-prefix");
    if (own_folder)
        add(&all, prefix);
    for (int i = 0; i < users.count; i++)
        add(&all, users.values[i]);

    /* Its usage text and some of its logging go to standard output, where results belong. */
    int output = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    rte_openlog_stream(stderr);
    optind = 1;
    int error = rte_eal_init(all.count, all.values) < 0 ? rte_errno : 0;
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    close(output);
    if (own_folder)
        rmdir(rte_eal_get_runtime_dir()); /* made even though nothing is put in it */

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
