/* Serves one page over HTTP, from a thread of its own. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "core/problem.h"

struct served_page {
    const char *path, *type;
    bool (*write)(void *context, FILE *out); /* false if it cannot be had now */
    void *context;
};

/* `address` is for listen_address_read. Port 0 is any that is free. NULL on failure. */
struct page_server *page_server_open(const char *address, struct served_page page,
                                     struct problem *problem);

const char *page_server_url(const struct page_server *server);

/* It may be NULL. */
void page_server_close(struct page_server *server);
