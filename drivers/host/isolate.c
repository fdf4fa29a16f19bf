#include "host/isolate.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/warning.h"
#include "host/processes.h"
#include "host/signals.h"

enum {
    SIGNAL_CHECK_MILLISECONDS = 50
};

static _Noreturn void serve(isolated_job *job, const void *argument, int pipe)
{
    struct problem problem = {""};
    json_t *answer = job(argument, &problem);
    json_t *reply = json_pack("{so?sosb}", "answer", answer, "problem", json_text(problem.text),
                              "stop", signals_ask_to_stop());
    char *text = json_dumps(reply, 0);
    _exit(!text || dprintf(pipe, "%s", text) < 0);
}

static json_t *await_reply(pid_t child, int pipe, int *status)
{
    struct pollfd readable = {.fd = pipe, .events = POLLIN};
    bool told = false;
    while (poll(&readable, 1, SIGNAL_CHECK_MILLISECONDS) <= 0) {
        if (signals_ask_to_stop() && !told)
            told = kill(child, SIGTERM) == 0;
    }
    FILE *stream = fdopen(pipe, "r");
    json_t *reply = stream ? json_loadf(stream, 0, NULL) : NULL;
    if (stream)
        fclose(stream);
    waitpid(child, status, 0);
    return reply;
}

json_t *isolate(isolated_job *job, const void *argument, struct problem *problem)
{
    int ends[2];
    fflush(NULL);
    /* Asked only to stop, it would put the files of half a run in the place of good ones. */
    pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork_dependent(SIGKILL);
    if (child < 0) {
        problem_describe(problem, "cannot start a process (%s); raise the limit", strerror(errno));
        return NULL;
    }
    if (child == 0)
        serve(job, argument, ends[1]);
    close(ends[1]);

    int status = 0;
    json_t *reply = await_reply(child, ends[0], &status);
    json_t *answer = json_object_get(reply, "answer");
    answer = json_is_object(answer) ? json_incref(answer) : NULL;
    if (json_is_true(json_object_get(reply, "stop")))
        raise(SIGTERM);
    if (!reply)
        problem_describe(problem, "the run ended without a result (%s)",
                         WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
    else if (!answer)
        problem_describe(problem, "%s", json_string_value(json_object_get(reply, "problem")));
    json_decref(reply);
    return answer;
}
