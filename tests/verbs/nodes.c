#include "nodes.h"

#include <fcntl.h>
#include <unistd.h>

#include "host/local_socket.h"

int socket_open(void)
{
    int folder = open(HOST_FOLDER, O_PATH | O_CLOEXEC);
    int socket = local_connect(folder, VERBS_SOCKET_NAME, SOCK_SEQPACKET);
    close(folder);
    require(socket >= 0);
    return socket;
}

pid_t fabric_process(void)
{
    struct ucred fabric;
    int socket = socket_open();
    require(getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &fabric, &(socklen_t){sizeof(fabric)}) ==
            0);
    close(socket);
    require(fabric.pid > 0);
    return fabric.pid;
}

static int ask(int socket, enum request_kind kind, const struct command *command,
               struct enclosures enclosed)
{
    uint8_t request[offsetof(struct request, body) + sizeof(command->bytes)] = {0};
    struct reply reply;
    memcpy(request, &(uint32_t){kind}, sizeof(uint32_t));
    memcpy(request + offsetof(struct request, body), command->bytes, command->length);
    require(local_send(socket, request, offsetof(struct request, body) + command->length,
                       &enclosed) > 0);
    await_readable(socket);
    ssize_t length = local_receive(socket, &reply, sizeof(reply), &enclosed);
    require(length >= (ssize_t)offsetof(struct reply, body));
    memcpy(&results, reply.body, (size_t)length - offsetof(struct reply, body));
    enclosures_close(&enclosed);
    return (int)reply.error;
}

struct node node_open(enum node_kind kind, enum way way)
{
    const char *path = kind == CM_NODE ? "/dev/infiniband/rdma_cm" : "/dev/infiniband/uverbs0";
    struct node node = {way, way == ON_SOCKET ? socket_open() : open(path, O_RDWR | O_CLOEXEC)};
    require(node.descriptor >= 0);
    if (way == ON_SOCKET)
        assert_int_equal(ask(node.descriptor,
                             kind == CM_NODE ? REQUEST_OPEN_CM : REQUEST_OPEN_DEVICE,
                             &(struct command){0}, (struct enclosures){0}),
                         0);
    return node;
}

struct node node_with_context(enum way way)
{
    struct node node = node_open(DEVICE_NODE, way);
    assert_int_equal(node_send(node, UVERBS(GET_CONTEXT, get_context, RESPONSE)), 0);
    if (way == THROUGH_SHIM)
        close((int)results.words[0]);
    return node;
}

void node_close(struct node node)
{
    assert_int_equal(close(node.descriptor), 0);
}

int node_send_enclosing(struct node node, struct command command, int descriptor, unsigned copies)
{
    if (node.way == THROUGH_SHIM)
        return write(node.descriptor, command.bytes, command.length) < 0 ? errno : 0;
    return ask(node.descriptor, REQUEST_LAST_TRY, &command,
               (struct enclosures){{descriptor, descriptor, descriptor, descriptor}, copies});
}

int node_send(struct node node, struct command command)
{
    return node_send_enclosing(node, command, -1, 0);
}

uint32_t node_create_id(struct node node)
{
    assert_int_equal(node_send(node, UCM(CREATE_ID, create_id, 1, RESPONSE, RDMA_PS_TCP)), 0);
    return results.words[0];
}

struct sockaddr_in6 endpoint_of_host(uint32_t host, uint16_t port)
{
    struct sockaddr_in short_form = {AF_INET, htons(port), {htonl(0xc6120001 + host)}};
    struct sockaddr_in6 address = {0};
    memcpy(&address, &short_form, sizeof(short_form));
    return address;
}
