#include "host/page_server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/helper_thread.h"
#include "host/listen_address.h"

enum {
    PATIENCE_SECONDS = 30, /* with one who neither asks nor reads */
    LONGEST_HEAD = 16384,
    BACKLOG = 64,
};

struct page_server {
    struct served_page page;
    char url[160];
    struct event_base *base;
    struct evhttp *http;
    int stop;
    pthread_t thread;
    bool has_thread;
};

static void note_url(struct page_server *server, int listener)
{
    struct sockaddr_storage bound;
    socklen_t length = sizeof(bound);
    char host[64] = "";
    char port[8] = "";
    if (getsockname(listener, (struct sockaddr *)&bound, &length) == 0)
        getnameinfo((struct sockaddr *)&bound, length, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_ipv6 = strchr(host, ':');
    snprintf(server->url, sizeof(server->url), "http://%s%s%s:%s%s", is_ipv6 ? "[" : "", host,
             is_ipv6 ? "]" : "", port, server->page.path);
}

static int listen_at(const char *address, struct problem *problem)
{
    struct addrinfo *place = listen_address_read(address, problem);
    if (!place)
        return -1;
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, place->ai_addr, place->ai_addrlen) || listen(listener, BACKLOG)) {
        problem_describe(problem,
                         "cannot listen on %s (%s); choose a free port, or 0 for any, on an "
                         "address of this machine",
                         address, strerror(errno));
        if (listener >= 0)
            close(listener);
        listener = -1;
    }
    freeaddrinfo(place);
    return listener;
}

static void answer(struct evhttp_request *request, void *context)
{
    const struct served_page *page = context;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    bool is_written = out && page->write(page->context, out);
    is_written &= out && fclose(out) == 0;
    if (is_written && evbuffer_add(evhttp_request_get_output_buffer(request), text, length) == 0) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", page->type);
        evhttp_send_reply(request, HTTP_OK, "OK", NULL);
    } else {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
    }
    free(text);
}

static void stop_serving(evutil_socket_t descriptor, short what, void *base)
{
    (void)descriptor;
    (void)what;
    event_base_loopbreak(base);
}

static void *serve(void *base)
{
    event_base_dispatch(base);
    return NULL;
}

/* Takes the listener. */
static bool start(struct page_server *server, int listener)
{
    server->stop = eventfd(0, EFD_CLOEXEC);
    server->base = event_base_new();
    server->http = server->base ? evhttp_new(server->base) : NULL;
    if (!server->http || evhttp_accept_socket(server->http, listener)) {
        close(listener);
        return false;
    }
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET);
    evhttp_set_timeout(server->http, PATIENCE_SECONDS);
    evhttp_set_max_headers_size(server->http, LONGEST_HEAD);
    evhttp_set_max_body_size(server->http, 0);
    server->has_thread =
        server->stop >= 0 &&
        evhttp_set_cb(server->http, server->page.path, answer, &server->page) == 0 &&
        event_base_once(server->base, server->stop, EV_READ, stop_serving, server->base, NULL) ==
            0 &&
        helper_thread_start(&server->thread, serve, server->base);
    return server->has_thread;
}

struct page_server *page_server_open(const char *address, struct served_page page,
                                     struct problem *problem)
{
    int listener = listen_at(address, problem);
    if (listener < 0)
        return NULL;
    struct page_server *server = calloc(1, sizeof(*server));
    if (server) {
        server->page = page;
        note_url(server, listener);
        if (start(server, listener))
            return server;
    } else {
        close(listener);
    }
    problem_describe(problem, "cannot start its server; raise `ulimit -n` and `ulimit -u`");
    page_server_close(server);
    return NULL;
}

const char *page_server_url(const struct page_server *server)
{
    return server->url;
}

void page_server_close(struct page_server *server)
{
    if (!server)
        return;
    if (server->has_thread && eventfd_write(server->stop, 1) == 0)
        pthread_join(server->thread, NULL);
    if (server->http)
        evhttp_free(server->http);
    if (server->base)
        event_base_free(server->base);
    if (server->stop >= 0)
        close(server->stop);
    free(server);
}
