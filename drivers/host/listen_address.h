/* Where a server is to listen, as its user writes it. */
#pragma once

#include <netdb.h>

#include "core/problem.h"

/* PORT, on loopback, or ADDRESS:PORT. No name is looked up. For freeaddrinfo; NULL on failure. */
struct addrinfo *listen_address_read(const char *address, struct problem *problem);
