#include "host/team.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/json_lines.h"
#include "host/processes.h"
#include "host/signals.h"

struct team_member {
    pid_t process;
    FILE *line; /* NULL once it has gone */
    bool is_busy;
};

static _Noreturn void serve(const struct team *team, int socket, team_work *work,
                            const void *context)
{
    signals_catch();
    /* A member leaves when its line closes, which a copy held here would prevent. */
    for (size_t i = 0; i < team->size; i++)
        fclose(team->members[i].line);
    FILE *line = fdopen(socket, "r");
    for (json_t *task; line && (task = json_line_read(line)); json_decref(task)) {
        json_t *reply = work(task, context);
        if (!json_line_write(socket, reply))
            break;
        json_decref(reply);
    }
    _exit(0);
}

static bool add_member(struct team *team, team_work *work, const void *context)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return false;
    FILE *line = fdopen(ends[0], "r");
    pid_t process = line ? fork_dependent(SIGKILL) : -1;
    if (process == 0) {
        fclose(line);
        serve(team, ends[1], work, context);
    }
    close(ends[1]);
    if (process > 0)
        team->members[team->size++] = (struct team_member){process, line};
    else if (line)
        fclose(line);
    else
        close(ends[0]);
    return process > 0;
}

int team_start(struct team *team, size_t size, team_work *work, const void *context,
               struct problem *problem)
{
    *team = (struct team){calloc(size, sizeof(*team->members))};
    if (!team->members)
        return FAIL_NO_MEMORY(problem);
    fflush(NULL);
    while (team->size < size)
        if (!add_member(team, work, context))
            return FAIL(problem, "cannot start process %zu of %zu (%s); ask for fewer --jobs",
                        team->size + 1, size, strerror(errno));
    return 0;
}

bool team_give(struct team *team, const json_t *task)
{
    for (size_t i = 0; i < team->size; i++) {
        struct team_member *member = &team->members[i];
        if (!member->line || member->is_busy)
            continue;
        /* A member that cannot be given all of its task leaves, and team_take says so. */
        if (!json_line_write(fileno(member->line), task))
            shutdown(fileno(member->line), SHUT_WR);
        member->is_busy = true;
        team->busy++;
        return true;
    }
    return false;
}

/* Returns its status, as waitpid gives it. */
static int dismiss(struct team_member *member)
{
    int status = 0;
    fclose(member->line);
    member->line = NULL;
    waitpid(member->process, &status, 0);
    return status;
}

static json_t *read_reply(struct team_member *member)
{
    json_t *reply = json_line_read(member->line);
    member->is_busy = false;
    if (reply)
        return reply;
    int status = dismiss(member);
    return json_pack("{so}", "problem",
                     json_sprintf("a run ended without a result (%s); if memory was short, make "
                                  "fewer at once, as with --jobs 1",
                                  WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited"));
}

json_t *team_take(struct team *team, int milliseconds)
{
    struct pollfd waits[MOST_TEAM_MEMBERS];
    for (size_t i = 0; i < team->size; i++)
        waits[i] =
            (struct pollfd){team->members[i].is_busy ? fileno(team->members[i].line) : -1, POLLIN};
    poll(waits, team->size, milliseconds);
    for (size_t i = 0; i < team->size; i++) {
        if (waits[i].revents) {
            team->busy--;
            return read_reply(&team->members[i]);
        }
    }
    return NULL;
}

void team_interrupt(const struct team *team)
{
    for (size_t i = 0; i < team->size; i++)
        if (team->members[i].is_busy)
            kill(team->members[i].process, SIGTERM);
}

void team_close(struct team *team)
{
    team_interrupt(team);
    for (size_t i = 0; i < team->size; i++)
        if (team->members[i].line)
            dismiss(&team->members[i]);
    free(team->members);
    *team = (struct team){0};
}
