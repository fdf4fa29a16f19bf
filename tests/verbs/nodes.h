/* The nodes under /dev/infiniband without rdma-core, for commands that it would never write. */
#pragma once

#include "commands.h"
#include "ends.h"

enum node_kind {
    DEVICE_NODE, /* of rxe0 */
    CM_NODE,
};

enum way {
    THROUGH_SHIM,
    ON_SOCKET,
};

struct node {
    enum way way;
    int descriptor;
};

/* To the fabric's socket, with nothing said yet. */
int socket_open(void);
pid_t fabric_process(void);

/* A device has yet to get its context. */
struct node node_open(enum node_kind kind, enum way way);
struct node node_with_context(enum way way);
void node_close(struct node node);

/* Returns an errno. Only on the socket can a descriptor be enclosed. */
int node_send(struct node node, struct command command);
int node_send_enclosing(struct node node, struct command command, int descriptor, unsigned copies);

/* Returns its handle. */
uint32_t node_create_id(struct node node);

/* The address of host hN. */
struct sockaddr_in6 endpoint_of_host(uint32_t host, uint16_t port);
