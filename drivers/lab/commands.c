#include "lab/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/units.h"
#include "core/warning.h"
#include "fabric/agenda.h"
#include "fabric/course.h"
#include "host/cleaner.h"
#include "host/progress.h"
#include "host/transcript.h"
#include "telemetry/benchmarks.h"
#include "telemetry/fields.h"

enum {
    CANNOT_RUN = 126, /* as a shell has it */
    KILLED = 128,
    LAST_READS = 1000,
};

enum command_state {
    WAITING,
    RUNNING,
    SUCCEEDED,
    FAILED,
    STOPPED,
    ABANDONED, /* its listener never came */
};

struct command {
    struct commands *all;
    uint32_t item;
    enum command_state state;
    pid_t process; /* not reaped until the end, so that its group's number stays ours */
    int chore;     /* the cleaner's */
    struct watch ending, output;
    struct transcript transcript;
    int exit_status;
    picos start, end;
    bool is_known_to_wait; /* the user has been told */
};

static const struct workload_item *item_of(const struct command *command)
{
    return &command->all->fabric->scenario->items[command->item];
}

static struct place place_of(const struct command *command)
{
    return place_of_item("workload", command->item);
}

/* In a namespace that is not ours, where nobody looks for tenants. */
static bool is_abroad(const struct command *command)
{
    return sites_find(command->all->sites, item_of(command)->command.host)->namespace->path;
}

/* Long enough for a peer's retries to run out, and for a loaded machine to show it. */
static picos patience(const struct commands *commands)
{
    return SECOND + (picos)(4.0 * (double)SECOND / commands->fabric->scenario->dilation);
}

bool commands_prepare(struct commands *commands)
{
    const struct scenario *scenario = commands->fabric->scenario;
    sched_getaffinity(0, sizeof(commands->cores), &commands->cores);
    commands->give_up_at = NEVER;
    commands->list = calloc(scenario->item_count + 1, sizeof(*commands->list));
    for (uint32_t i = 0; commands->list && i < scenario->item_count; i++)
        if (scenario->items[i].kind == WORKLOAD_COMMAND)
            commands->list[commands->count++] =
                (struct command){commands, i, .start = NEVER, .end = NEVER};
    return commands->list != NULL;
}

/* False once nothing more waits. */
static bool take_output(struct command *command)
{
    char bytes[16384];
    ssize_t length = read(command->output.descriptor, bytes, sizeof(bytes));
    if (length > 0)
        transcript_add(&command->transcript, bytes, (size_t)length);
    else if (length == 0)
        watch_stop(&command->output);
    return length > 0;
}

static void see_output(struct watch *watch, picos now)
{
    (void)now;
    take_output(CONTAINER_OF(watch, struct command, output));
}

static void finish(struct command *command, enum command_state state, picos now)
{
    struct commands *all = command->all;
    command->state = state;
    command->end = state == ABANDONED ? NEVER : now;
    all->quiet_since = now;
    if (state != SUCCEEDED)
        all->give_up_at = MIN(all->give_up_at, now + patience(all));
    if (state == FAILED)
        warn_about(all->warnings, "command_failed", place_of(command).text,
                   "it ended with status %d; its output may say why", command->exit_status);
    agenda_end_command(all->fabric, command->item, state == SUCCEEDED, now);
}

static void see_ending(struct watch *watch, picos now)
{
    struct command *command = CONTAINER_OF(watch, struct command, ending);
    siginfo_t how = {0};
    waitid(P_PID, (id_t)command->process, &how, WEXITED | WNOHANG | WNOWAIT);
    command->exit_status = how.si_status + (how.si_code == CLD_EXITED ? 0 : KILLED);
    watch_stop(watch);
    finish(command, command->exit_status ? FAILED : SUCCEEDED, now);
    commands_review(command->all, now);
}

/* Returns an errno. Unlike fork, this does not hold up the worker to copy its page tables. */
static int spawn(struct command *command, int output)
{
    const struct command_settings *settings = &item_of(command)->command;
    const char *arguments[] = {"rocelab",
                               "exec",
                               "--name",
                               command->all->fabric_name,
                               command->all->fabric->scenario->hosts[settings->host].name,
                               "--",
                               "/bin/sh",
                               "-c",
                               settings->run,
                               NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int error = posix_spawn(&command->process, "/proc/self/exe", &files, &attributes,
                            (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error)
        return error;
    sched_setaffinity(command->process, sizeof(cpu_set_t), &command->all->cores);
    if (is_abroad(command))
        command->chore = cleaner_add_processes(-command->process);
    return 0;
}

static int launch(struct command *command)
{
    struct watcher *watcher = command->all->watcher;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return errno;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    int error = watch_start(&command->output, watcher, ends[0], EPOLLIN, see_output)
                    ? spawn(command, ends[1])
                    : errno;
    close(ends[1]);
    if (!error &&
        !watch_start(&command->ending, watcher, (int)syscall(SYS_pidfd_open, command->process, 0),
                     EPOLLIN, see_ending))
        return errno;
    return error;
}

static void start(struct command *command, picos now)
{
    command->state = RUNNING;
    command->start = now;
    int error = launch(command);
    if (!error)
        return;
    transcript_add(&command->transcript, strerror(error), strlen(strerror(error)));
    command->exit_status = CANNOT_RUN;
    finish(command, FAILED, now);
}

static picos start_of(const struct command *command)
{
    return command->state == WAITING ? agenda_start_of(command->all->fabric, command->item) : NEVER;
}

/* Nothing is left to happen that could start a listener. */
static bool is_hopeless(const struct commands *commands, picos now)
{
    for (const struct command *at = commands->list; at < commands->list + commands->count; at++)
        if (at->state == RUNNING ||
            (start_of(at) != NEVER && start_of(at) + patience(commands) > now))
            return false;
    return !commands->has_company && now > commands->quiet_since + patience(commands) &&
           course_is_idle(commands->fabric);
}

/* With a wrong port, server and client would both wait without a word. */
static void mention_wait(struct command *command, picos now)
{
    double seconds = (double)(now - start_of(command)) * command->all->fabric->scenario->dilation;
    if (command->is_known_to_wait || seconds < SILENT_WAIT_SECONDS * (double)SECOND)
        return;
    command->is_known_to_wait = true;
    progress_mention_wait(place_of(command).text, item_of(command)->command.wait_for);
}

void commands_review(struct commands *commands, picos now)
{
    struct command *unheard = NULL;
    if (commands->fabric->course.status != RUN_GOING)
        return;
    for (struct command *at = commands->list; at < commands->list + commands->count; at++) {
        const struct command_settings *settings = &item_of(at)->command;
        if (item_of(at)->is_awaited && agenda_state_of(commands->fabric, at->item) == ITEM_SKIPPED)
            commands->give_up_at = MIN(commands->give_up_at, now + patience(commands));
        if (start_of(at) > now)
            continue;
        if (!settings->wait_for ||
            site_listens(sites_find(commands->sites, settings->wait_host), settings->wait_port))
            start(at, now);
        else
            mention_wait(unheard = at, now);
    }
    if (unheard && is_hopeless(commands, now)) {
        finish(unheard, ABANDONED, now);
        commands->quiet_since = 0;
    }
    if (now >= commands->give_up_at && !commands->has_company)
        course_end(commands->fabric, RUN_FAILED);
}

bool commands_are_busy(const struct commands *commands)
{
    for (const struct command *at = commands->list; at < commands->list + commands->count; at++)
        if (item_of(at)->is_awaited && (at->state == RUNNING || start_of(at) != NEVER))
            return true;
    return false;
}

static void explain_end(struct command *command)
{
    const struct commands *all = command->all;
    const struct command_settings *settings = &item_of(command)->command;
    if (command->state == STOPPED && item_of(command)->is_awaited &&
        agenda_has_foreground(all->fabric->scenario))
        warn_about(all->warnings, "command_cut_short", place_of(command).text,
                   "it was still running, and has been ended%s",
                   all->fabric->course.status == RUN_FAILED
                       ? " because another item had failed; add `|| true` to one that is meant to"
                       : " with the run");
    else if (settings->wait_for &&
             (command->state == ABANDONED || start_of(command) <= all->fabric->course.time))
        warn_about(all->warnings, "nobody_listened", place_of(command).text,
                   "it never started, since nothing listened at %s; check the port, and the output "
                   "of the command that should",
                   settings->wait_for);
    else if (item_of(command)->is_awaited &&
             agenda_state_of(all->fabric, command->item) == ITEM_WAITS)
        warn_about(all->warnings, "command_never_started", place_of(command).text,
                   "it never started, since it comes `after` the end of %s; to follow a server "
                   "that is still running, use `wait_for`",
                   place_of_item("workload", agenda_obstacle_of(all->fabric, command->item)).text);
}

void commands_stop(struct commands *commands)
{
    for (struct command *at = commands->list; at < commands->list + commands->count; at++) {
        if (at->state == RUNNING) {
            at->state = STOPPED;
            at->end = commands->fabric->course.time;
        }
        explain_end(at);
        watch_stop(&at->ending);
        /* The others get theirs with their namespace. A second might cut their tidying short. */
        if (at->process > 0 && is_abroad(at))
            kill(-at->process, SIGTERM);
    }
}

bool commands_still_speak(const struct commands *commands)
{
    for (const struct command *at = commands->list; at < commands->list + commands->count; at++)
        if (at->output.watcher)
            return true;
    return false;
}

void commands_kill(struct commands *commands)
{
    for (struct command *at = commands->list; at < commands->list + commands->count; at++) {
        if (at->process > 0 && kill(-at->process, SIGKILL) == 0)
            waitpid(at->process, NULL, 0);
        at->process = 0;
        cleaner_forget(&at->chore);
        for (int reads = 0; reads < LAST_READS && at->output.watcher && take_output(at); reads++)
            continue;
        watch_stop(&at->output);
    }
}

static json_t *report(const struct command *command)
{
    static const char *const names[] = {
        [WAITING] = "waiting", [RUNNING] = "running", [SUCCEEDED] = "complete",
        [FAILED] = "failed",   [STOPPED] = "stopped", [ABANDONED] = "waiting"};
    struct fabric *fabric = command->all->fabric;
    const struct workload_item *item = item_of(command);
    bool is_skipped = agenda_state_of(fabric, command->item) == ITEM_SKIPPED;
    bool has_exited = command->state == SUCCEEDED || command->state == FAILED;
    json_t *entry =
        json_pack("{ssss*sssssoso}", "host", fabric->scenario->hosts[item->command.host].name,
                  "name", item->name, "run", item->command.run, "status",
                  is_skipped ? "skipped" : names[command->state], "exit",
                  has_exited ? json_integer(command->exit_status) : json_null(), "output",
                  transcript_text(&command->transcript));
    set_time(entry, "start_ns", command->start);
    set_time(entry, "end_ns", command->end);
    benchmarks_add(entry, json_string_value(json_object_get(entry, "output")));
    return entry;
}

json_t *commands_report(const struct commands *commands)
{
    json_t *entries = json_array();
    for (uint32_t i = 0; i < commands->count; i++)
        json_array_append_new(entries, report(&commands->list[i]));
    return entries;
}

bool commands_have_failed(const struct commands *commands)
{
    return commands->give_up_at != NEVER;
}

void commands_release(struct commands *commands)
{
    for (uint32_t i = 0; i < commands->count; i++)
        transcript_release(&commands->list[i].transcript);
    free(commands->list);
}
