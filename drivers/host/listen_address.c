#include "host/listen_address.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct addrinfo *listen_address_read(const char *address, struct problem *problem)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    bool has_brackets = colon && *address == '[' && colon[-1] == ']';
    char host[64];
    snprintf(host, sizeof(host), "%.*s", colon ? (int)(colon - address) - 2 * has_brackets : 0,
             address + has_brackets);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                             .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    if (*port && !port[strspn(port, "0123456789")] && strtoul(port, NULL, 10) <= UINT16_MAX &&
        getaddrinfo(*host && strcmp(host, "localhost") != 0 ? host : "127.0.0.1", port, &hints,
                    &found) == 0)
        return found;
    problem_describe(problem,
                     "expected a port such as 9464, or to go beyond loopback an address and a port "
                     "such as 0.0.0.0:9464 or [::]:9464, found \"%s\"",
                     address);
    return NULL;
}
