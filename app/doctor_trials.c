#include "doctor_trials.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/warning.h"
#include "doctor/verdict.h"
#include "experiment.h"
#include "host/interface.h"
#include "host/signals.h"
#include "host/team.h"
#include "lab/runtime.h"
#include "mpi/cluster.h"
#include "survey/rehearsal.h"
#include "survey/scratch.h"
#include "telemetry/cells.h"
#include "telemetry/result.h"

#define PINGPONG "ibv_rc_pingpong --gid-idx 1 --iters 1 --events"
#define IN_LAB "ip netns add lab && ip netns exec lab "

enum {
    PATIENCE_SECONDS = 60, /* only to end a hang */
    SIGNAL_CHECK_MILLISECONDS = 50,
};

struct bench {
    const struct machine_facts *facts;
    struct scratch scratch;
};

/* These return -1 or one of: */
enum {
    WORKED,
    WORKED_IN_PART,
};

typedef int trial(const struct bench *bench, struct problem *problem);

static int explain_failure(const json_t *result, struct problem *problem)
{
    const json_t *commands = json_object_get(result, "commands");
    for (size_t i = 0; i < json_array_size(commands); i++) {
        const json_t *command = json_array_get(commands, i);
        const char *output = text_at(command, "output");
        if (number_at(command, "exit") != 0 && output && *output)
            return FAIL(problem, "%.*s", (int)strcspn(output, "\n"), output);
    }
    return FAIL(problem, "a trial run ended as %s", text_at(result, "status"));
}

/* Takes `more`, to add to a scenario of two hosts. */
static int run(bool live, json_t *more, struct problem *problem)
{
    const struct options options = {.operand = "", .workers = 1};
    json_t *document = json_pack("{s{sssiss}s{siss}}", "topology", "kind", "star", "hosts", 2,
                                 "rate", "1G", "live", "frames", 1024, "programs", "normal");
    json_object_update_new(document, more);
    struct experiment experiment = {&options, document, live, .is_quiet = true};
    json_t *result = experiment_run(&experiment, problem);
    int status = -1;
    if (result)
        status = result_succeeded(result) ? WORKED : explain_failure(result, problem);
    json_decref(result);
    json_decref(document);
    return status;
}

static json_t *one_flow(void)
{
    return json_pack("{s[{sssssssi}]}", "workload", "kind", "flow", "from", "h0", "to", "h1",
                     "bytes", 1);
}

static int try_sim(const struct bench *bench, struct problem *problem)
{
    (void)bench;
    return run(false, one_flow(), problem);
}

/* Left to itself, Open MPI would listen on every address, and look for X servers. */
static void keep_mpi_to_itself(void)
{
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "self", 1);
    setenv("HWLOC_COMPONENTS", "-gl", 1);
}

static int try_sweeps(const struct bench *bench, struct problem *problem)
{
    struct cluster cluster = {0};
    (void)bench;
    keep_mpi_to_itself();
    int status = cluster_join(&cluster, problem);
    cluster_leave(&cluster);
    return status;
}

static int try_live(const struct bench *bench, struct problem *problem)
{
    (void)bench;
    return run(true, one_flow(), problem);
}

static int try_programs(const struct bench *bench, struct problem *problem)
{
    /* Not by `wait_for`, which not every kernel can serve. 4853 is its port, and 0A is LISTEN. */
    const char *line = PINGPONG " & until grep -qs ':4853 .* 0A ' /proc/net/tcp /proc/net/tcp6; do "
                                "kill -0 $! || exit; sleep 0.01; done; " PINGPONG " 127.0.0.1";
    if (bench->facts->lacks_tools & ONE(TOOL_PINGPONG))
        line = ": <>/dev/infiniband/uverbs0";
    return run(true,
               json_pack("{s[{ssssss}]}", "workload", "kind", "command", "host", "h0", "run", line),
               problem);
}

static int try_mpi(const struct bench *bench, struct problem *problem)
{
    (void)bench;
    keep_mpi_to_itself();
    if (rehearsal_run_shell("ompi_info --param pml ucx | grep -q ucx", problem))
        return FAIL(problem, "no Open MPI here has UCX; apt install openmpi-bin");
    return WORKED;
}

static int try_port(const char *attachment, struct problem *problem)
{
    return run(true, json_pack("{sss{s{ss}}}", "stop", "1us", "hosts", "h0", "attach", attachment),
               problem);
}

/* By a descriptor, since the folder's own path may be too long for a socket. */
static int try_socket_port(const struct bench *bench, const char *kind, struct problem *problem)
{
    char attachment[64];
    snprintf(attachment, sizeof(attachment), "%s:/proc/self/fd/%d/%s", kind,
             open(bench->scratch.path, O_PATH | O_CLOEXEC), kind);
    if (bench->facts->lacks_proc && chdir(bench->scratch.path) == 0)
        snprintf(attachment, sizeof(attachment), "%s:%s", kind, kind);
    return try_port(attachment, problem);
}

static int try_vhost(const struct bench *bench, struct problem *problem)
{
    return try_socket_port(bench, "vhost", problem);
}

static int try_memif(const struct bench *bench, struct problem *problem)
{
    return try_socket_port(bench, "memif", problem);
}

static int try_tap(const struct bench *bench, struct problem *problem)
{
    (void)bench;
    if (rehearsal_check_network(problem))
        return -1;
    if (!interface_enter_silent_namespace())
        return FAIL(problem, "cannot make a network namespace");
    return try_port("tap:" REHEARSAL_INTERFACE, problem);
}

static int try_af_packet(const struct bench *bench, struct problem *problem)
{
    (void)bench;
    if (rehearsal_check_network(problem))
        return -1;
    return rehearsal_make_interface() ? try_port("af_packet:" REHEARSAL_INTERFACE, problem)
                                      : WORKED_IN_PART;
}

static int try_af_xdp(const struct bench *bench, struct problem *problem)
{
    (void)bench;
    if (rehearsal_check_network(problem))
        return -1;
    if (rehearsal_make_interface())
        return try_port("af_xdp:" REHEARSAL_INTERFACE, problem);
    return rehearsal_try_xdp(problem) ? -1 : WORKED_IN_PART;
}

static int try_veth_lab(const struct bench *bench, struct problem *problem)
{
    (void)bench;
    return rehearsal_enter_lab(problem)
               ? -1
               : rehearsal_run_shell(IN_LAB "ip link add type veth", problem);
}

static int try_guests(const struct bench *bench, struct problem *problem)
{
    (void)bench;
    if (rehearsal_enter_lab(problem))
        return -1;
    return rehearsal_run_shell(IN_LAB "ip tuntap add mode tap && ip -n lab link add type bridge",
                               problem);
}

static trial *const trials[USES] = {
    [USE_SIM] = try_sim,           [USE_SWEEPS] = try_sweeps,     [USE_LIVE] = try_live,
    [USE_PROGRAMS] = try_programs, [USE_MPI] = try_mpi,           [USE_VHOST] = try_vhost,
    [USE_MEMIF] = try_memif,       [USE_TAP] = try_tap,           [USE_AF_PACKET] = try_af_packet,
    [USE_AF_XDP] = try_af_xdp,     [USE_VETH_LAB] = try_veth_lab, [USE_GUESTS] = try_guests,
};

/* The places in a scenario mean nothing to a user who has not written it. */
static const char *without_places(const char *text)
{
    for (size_t word; (word = strcspn(text, " ")) && text[word] && text[word - 1] == ':';)
        text += word + 1;
    return text;
}

static json_t *work(const json_t *task, const void *context)
{
    const struct bench *bench = context;
    struct problem problem = {""};
    int use = (int)number_at(task, "use");
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nowhere, stream);
    scratch_adopt(&bench->scratch);
    unsetenv(NAME_VARIABLE);
    alarm(PATIENCE_SECONDS);
    int status = trials[use](bench, &problem);
    alarm(0);
    return json_pack("{sisbso}", "use", use, "is_partial", status == WORKED_IN_PART, "failure",
                     json_text(status < 0 ? without_places(problem.text) : ""));
}

static void gather(struct team *team, struct machine_facts *facts)
{
    while (team->busy && !signals_ask_to_stop()) {
        json_t *reply = team_take(team, SIGNAL_CHECK_MILLISECONDS);
        if (text_at(reply, "failure")) {
            struct trial_facts *outcome = &facts->trials[(int)number_at(reply, "use")];
            problem_describe(&outcome->failure, "%s", text_at(reply, "failure"));
            outcome->is_partial = json_is_true(json_object_get(reply, "is_partial"));
        }
        json_decref(reply);
    }
}

int doctor_try(struct machine_facts *facts, unsigned uses, struct problem *problem)
{
    struct bench bench = {facts};
    struct team team;
    for (int use = 0; use < USES; use++)
        uses &= trials[use] ? ~0U : ~ONE(use);
    if (!uses)
        return 0;
    signals_catch();
    scratch_make(&bench.scratch);
    int status = team_start(&team, (size_t)__builtin_popcount(uses), work, &bench, problem);
    while (uses && !status) {
        unsigned use = take_lowest_bit(&uses);
        json_t *task = json_pack("{si}", "use", use);
        problem_describe(&facts->trials[use].failure,
                         "its trial crashed or hung; run it yourself, to see what it says");
        team_give(&team, task);
        json_decref(task);
    }
    gather(&team, facts);
    team_close(&team);
    scratch_remove(&bench.scratch);
    if (status)
        return FAIL(problem, "cannot start the trials; raise `ulimit -u` and `ulimit -n`");
    return signals_ask_to_stop() ? FAIL(problem, "stopped before the trials had ended") : 0;
}
