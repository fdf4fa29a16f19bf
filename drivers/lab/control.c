#include "lab/control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/warning.h"
#include "host/helper_thread.h"
#include "host/spare_descriptor.h"

enum {
    PATIENCE_SECONDS = 5 /* with one who does not read the result */
};

struct caller {
    struct watch socket;
    struct control *control;
    LIST_ENTRY(caller) peers;
    char request[LONGEST_REQUEST];
    size_t received;
    bool is_in_long_line; /* which has been refused */
    char *answer;         /* still to be sent, from `sent` on */
    size_t sent, length;
    struct control_reply reply;
    bool awaits_end;
    struct watch errand_done; /* started while one runs, and `answer` is its thread's */
    pthread_t errand_thread;
};

static void hang_up(struct caller *caller)
{
    if (caller->errand_done.watcher)
        pthread_join(caller->errand_thread, NULL);
    watch_stop(&caller->errand_done);
    watch_stop(&caller->socket);
    enclosures_close(&caller->reply.given);
    LIST_REMOVE(caller, peers);
    free(caller->answer);
    free(caller);
}

size_t control_line(const json_t *document, char **line)
{
    *line = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(15));
    size_t length = *line ? strlen(*line) + 1 : 0;
    if (length)
        (*line)[length - 1] = '\n';
    return length;
}

/* As much as the socket takes, so a slow reader holds up nobody. False if it has gone. */
static bool send_answer(struct caller *caller)
{
    while (caller->sent < caller->length) {
        ssize_t sent = local_send(caller->socket.descriptor, caller->answer + caller->sent,
                                  caller->length - caller->sent, &caller->reply.given);
        if (sent < 0)
            return errno == EAGAIN;
        enclosures_close(&caller->reply.given);
        caller->sent += (size_t)sent;
    }
    free(caller->answer);
    caller->answer = NULL;
    caller->sent = caller->length = 0;
    return true;
}

static void run_errand(struct caller *caller)
{
    json_t *answer = caller->reply.errand.run(caller->reply.errand.context);
    caller->length = control_line(answer, &caller->answer);
    json_decref(answer);
}

static void *run_errand_apart(void *context)
{
    struct caller *caller = context;
    run_errand(caller);
    eventfd_write(caller->errand_done.descriptor, 1);
    return NULL;
}

static void serve_caller(struct watch *watch, picos now);

static void end_errand(struct watch *watch, picos now)
{
    struct caller *caller = CONTAINER_OF(watch, struct caller, errand_done);
    pthread_join(caller->errand_thread, NULL);
    watch_stop(watch);
    serve_caller(&caller->socket, now);
}

static void start_errand(struct caller *caller)
{
    if (watch_start(&caller->errand_done, caller->socket.watcher, eventfd(0, EFD_CLOEXEC), EPOLLIN,
                    end_errand) &&
        helper_thread_start(&caller->errand_thread, run_errand_apart, caller))
        return;
    watch_stop(&caller->errand_done);
    run_errand(caller);
}

/* NULL with the problem set unless it names a command. */
static json_t *read_request(const char *line, size_t length, struct problem *problem)
{
    json_error_t error;
    if (line[length - 1] != '\n') {
        problem_describe(problem, REQUEST_TOO_LONG, LONGEST_REQUEST);
        return NULL;
    }
    json_t *request = json_loadb(line, length, 0, &error);
    if (json_is_string(json_object_get(request, "command")))
        return request;
    problem_describe(problem, "expected a line such as {\"command\": \"status\"}");
    if (!request)
        problem_prefix(problem, "byte %d: %s", error.position, error.text);
    json_decref(request);
    return NULL;
}

static void answer_line(struct caller *caller, size_t length)
{
    struct problem problem = {""};
    json_t *request = read_request(caller->request, length, &problem);
    json_t *answer = NULL;
    caller->reply.errand = (struct errand){0};
    if (request)
        answer = caller->control->answer(caller->control, request, &caller->reply, &problem);
    if (*problem.text)
        answer = json_pack("{so}", "error", json_text(problem.text));
    caller->awaits_end = !answer && !caller->reply.errand.run;
    caller->length = answer ? control_line(answer, &caller->answer) : 0;
    json_decref(answer);
    json_decref(request);
    if (caller->reply.errand.run)
        start_errand(caller);
}

/* Or as much of one as there is room for. False if it has yet to come. */
static bool take_line(struct caller *caller)
{
    const char *end = memchr(caller->request, '\n', caller->received);
    if (!end && caller->received < sizeof(caller->request))
        return false;
    size_t length = end ? (size_t)(end + 1 - caller->request) : caller->received;
    if (!caller->is_in_long_line)
        answer_line(caller, length);
    caller->is_in_long_line = !end;
    caller->received -= length;
    memmove(caller->request, caller->request + length, caller->received);
    return true;
}

/* False once it has nothing more to say, and has been answered. */
static bool converse(struct caller *caller)
{
    for (bool has_read = false; !caller->errand_done.watcher;) {
        if (!send_answer(caller))
            return false;
        if (caller->answer || caller->awaits_end)
            return true;
        if (take_line(caller))
            continue;
        if (has_read)
            return true;
        ssize_t length = read(caller->socket.descriptor, caller->request + caller->received,
                              sizeof(caller->request) - caller->received);
        if (length == 0 && caller->received) {
            caller->request[caller->received++] = '\n'; /* its last line lacks one */
            continue;
        }
        if (length <= 0)
            return length < 0 && errno == EAGAIN;
        caller->received += (size_t)length;
        has_read = true;
    }
    return true;
}

static void serve_caller(struct watch *watch, picos now)
{
    struct caller *caller = CONTAINER_OF(watch, struct caller, socket);
    (void)now;
    if (caller->errand_done.watcher)
        return;
    /* One that awaits the end is woken only by its hanging up. */
    if (caller->awaits_end || !converse(caller))
        hang_up(caller);
    else if (caller->errand_done.watcher) /* even its hanging up must wait for that */
        watch_change(watch, EPOLLONESHOT);
    else
        watch_change(watch, caller->awaits_end ? 0 : caller->answer ? EPOLLOUT : EPOLLIN);
}

static void admit_caller(struct watch *watch, picos now)
{
    struct control *control = CONTAINER_OF(watch, struct control, listener);
    pid_t process;
    int socket = local_accept(watch->descriptor, &process);
    (void)now;
    if (socket < 0) {
        spare_descriptor_turn_away(watch->descriptor, errno);
        return;
    }
    struct caller *caller = calloc(1, sizeof(*caller));
    if (!caller) {
        close(socket);
    } else if (watch_start(&caller->socket, watch->watcher, socket, EPOLLIN, serve_caller)) {
        caller->control = control;
        LIST_INSERT_HEAD(&control->callers, caller, peers);
    } else {
        free(caller);
    }
}

bool control_open(struct control *control, struct watcher *watcher, int listener,
                  control_handler *answer)
{
    control->answer = answer;
    spare_descriptor_keep();
    return watch_start(&control->listener, watcher, listener, EPOLLIN, admit_caller);
}

static bool give_result(struct caller *caller, const json_t *result)
{
    const struct timeval patience = {PATIENCE_SECONDS};
    int socket = caller->socket.descriptor;
    fcntl(socket, F_SETFL, 0);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    caller->length = control_line(result, &caller->answer);
    /* This copy closes when we exit, which tells the caller that all is cleared away. */
    fcntl(socket, F_DUPFD_CLOEXEC, 0);
    return caller->length && send_answer(caller) && !caller->answer;
}

bool control_close(struct control *control, const json_t *result)
{
    bool is_taken = false;
    for (struct caller *next, *caller = LIST_FIRST(&control->callers); caller; caller = next) {
        next = LIST_NEXT(caller, peers);
        if (result && caller->awaits_end)
            is_taken |= give_result(caller, result);
        hang_up(caller);
    }
    watch_stop(&control->listener);
    return is_taken;
}
