/* The control socket: a line of JSON asks, and a line of JSON answers. */
#pragma once

#include <jansson.h>
#include <sys/queue.h>

#include "core/problem.h"
#include "host/local_socket.h"
#include "host/watch.h"

enum {
    LONGEST_REQUEST = 4096
};

#define REQUEST_TOO_LONG "a request has at most %d bytes; make several of it"

struct control;

/* Work that would hold up the worker. It runs once, on a thread of its own. */
struct errand {
    json_t *(*run)(void *context);
    void *context;
};

struct control_reply {
    struct enclosures given;
    struct errand errand;
};

/*
 * The answer. Or NULL: with the problem set; with an errand, whose outcome is the answer; or with
 * neither, to give the run's result at its end.
 */
typedef json_t *control_handler(struct control *control, const json_t *request,
                                struct control_reply *reply, struct problem *problem);

struct control {
    struct watch listener;
    control_handler *answer;
    LIST_HEAD(, caller) callers;
};

/* Takes the listener. */
bool control_open(struct control *control, struct watcher *watcher, int listener,
                  control_handler *answer);

/* Returns whether anybody took the result, which may be NULL. */
bool control_close(struct control *control, const json_t *result);

/* A request or an answer as it travels. Returns its length, or 0 when memory is short. */
size_t control_line(const json_t *document, char **line);

/* The other end. Takes the request. The answer, or NULL with the problem set. */
json_t *control_ask(int socket, json_t *request, struct enclosures *given, struct problem *problem);
