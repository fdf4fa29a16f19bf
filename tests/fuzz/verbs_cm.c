/* The commands of rdma_cm. */
#include <poll.h>

#include "verbs.h"

enum {
    USUAL_PORT = 18515,
    ROUND_TRIP = 20 * MICROSECOND,
};

static int ask_cm(struct program *program, struct command command)
{
    program_open_cm(program, program->cm);
    return program_ask(program, program->cm, command, -1);
}

static struct sockaddr_in6 endpoint_of(struct host_address address, uint16_t port)
{
    struct sockaddr_in6 endpoint = {address.ipv6 ? AF_INET6 : AF_INET, htons(port)};
    if (address.ipv6)
        memcpy(&endpoint.sin6_addr, address.ip.bytes, sizeof(endpoint.sin6_addr));
    else /* where a sockaddr_in has its address */
        memcpy(&endpoint.sin6_flowinfo, address.ip.bytes, sizeof(in_addr_t));
    return endpoint;
}

static struct sockaddr_in6 choose_endpoint(struct program *program)
{
    struct host_address address = choose_address(program);
    return endpoint_of(address, (uint16_t)CHOOSE(program, USUAL_PORT, 0, BYSTANDERS_PORT));
}

static struct rdma_ucm_conn_param choose_terms(struct program *program)
{
    return (struct rdma_ucm_conn_param){.qp_num = 17,
                                        .private_data_len = (uint8_t)CHOOSE(program, 0, 56, 136),
                                        .responder_resources = 1,
                                        .initiator_depth = 1,
                                        .valid = 1};
}

static uint16_t choose_space(struct program *program)
{
    return (uint16_t)CHOOSE(program, RDMA_PS_TCP, RDMA_PS_UDP);
}

static uint32_t add_id(struct program *program, uint16_t space)
{
    ask_cm(program, UCM(CREATE_ID, create_id, CHOOSE(program, 1, 1, 1, 0), 0, space));
    return results.words[0];
}

static void listen_in(struct program *program, uint16_t space, uint16_t port)
{
    uint32_t id = add_id(program, space);
    ask_cm(program,
           UCM(BIND_IP, bind_ip, 0, endpoint_of((struct host_address){.ipv6 = true}, port), id));
    ask_cm(program, UCM(LISTEN, listen, id));
}

void listen_on(struct program *program, uint16_t port)
{
    listen_in(program, RDMA_PS_TCP, port);
}

/* The pipe is readable exactly while an event waits. */
static void take_event(struct program *program)
{
    program_open_cm(program, program->cm);
    bool may_slip = program->world->slip.countdown;
    bool waits = poll(&(struct pollfd){program->cm->given.descriptors[0], POLLIN}, 1, 0);
    int error = ask_cm(program, UCM(GET_EVENT, get_event, 0));
    REQUIRE(may_slip || waits == !error);
}

void connect_ids(struct program *program, struct program *peer)
{
    uint16_t space = choose_space(program);
    uint64_t steps_left_out = choose(program, 6);
    struct host_address address = system_address(peer->device->host, choose(program, 2));
    listen_in(peer, space, USUAL_PORT);
    uint32_t id = add_id(program, space);
    ask_cm(program, UCM(RESOLVE_IP, resolve_ip, {0}, endpoint_of(address, USUAL_PORT), id));
    ask_cm(program, UCM(RESOLVE_ROUTE, resolve_route, id));
    ask_cm(program, UCM(CONNECT, connect, choose_terms(program), id));
    world_pass_time(program->world, ROUND_TRIP);
    if (steps_left_out >= 5)
        return;
    take_event(peer);
    if (steps_left_out >= 4)
        return;
    uint32_t accepted = results.event.id;
    ask_cm(peer, UCM(ACCEPT, accept, 2, choose_terms(peer), accepted));
    world_pass_time(program->world, ROUND_TRIP);
    if (steps_left_out < 3)
        ask_cm(program, UCM(ACCEPT, accept, .id = id));
}

/* From its other channel, which then takes the first one's place. */
static void migrate(struct program *program, uint32_t id)
{
    struct node from = program->cm[0];
    program->cm[0] = program->cm[1];
    program->cm[1] = from;
    program_open_cm(program, program->cm);
    program_ask(program, program->cm, UCM(MIGRATE_ID, migrate_id, 0, id),
                from.is_open ? from.given.descriptors[0] : -1);
}

static struct command choose_option(struct program *program, uint32_t id)
{
    uint32_t option = (uint32_t)choose(program, RDMA_OPTION_ID_ACK_TIMEOUT + 1);
    bool is_flag = option == RDMA_OPTION_ID_REUSEADDR || option == RDMA_OPTION_ID_AFONLY;
    return UCM(SET_OPTION, set_option, choose(program, 40), id, RDMA_OPTION_ID, option,
               is_flag ? sizeof(int) : 1);
}

static struct command choose_command(struct program *program, uint64_t number, uint32_t id)
{
    switch (number) {
    case RDMA_USER_CM_CMD_DESTROY_ID:
        return UCM(DESTROY_ID, destroy_id, 0, id);
    case RDMA_USER_CM_CMD_BIND_IP:
        return UCM(BIND_IP, bind_ip, 0, choose_endpoint(program), id);
    case RDMA_USER_CM_CMD_RESOLVE_IP:
        return UCM(RESOLVE_IP, resolve_ip,
                   choose(program, 2) ? choose_endpoint(program) : (struct sockaddr_in6){0},
                   choose_endpoint(program), id);
    case RDMA_USER_CM_CMD_QUERY_ROUTE:
        return UCM(QUERY_ROUTE, query, 0, id);
    case RDMA_USER_CM_CMD_CONNECT:
        return UCM(CONNECT, connect, choose_terms(program), id);
    case RDMA_USER_CM_CMD_ACCEPT:
        return UCM(ACCEPT, accept, choose(program, 3),
                   choose(program, 2) ? choose_terms(program) : (struct rdma_ucm_conn_param){0},
                   id);
    case RDMA_USER_CM_CMD_REJECT:
        return UCM(REJECT, reject, id, (uint8_t)choose(program, 150), (uint8_t)choose(program, 30));
    case RDMA_USER_CM_CMD_INIT_QP_ATTR:
        return UCM(INIT_QP_ATTR, init_qp_attr, 0, id, (uint32_t)choose(program, IBV_QPS_SQE));
    case RDMA_USER_CM_CMD_SET_OPTION:
        return choose_option(program, id);
    case RDMA_USER_CM_CMD_JOIN_IP_MCAST:
        return UCM(JOIN_IP_MCAST, join_ip_mcast, 0, choose(program, 3), choose_endpoint(program),
                   id);
    case RDMA_USER_CM_CMD_LEAVE_MCAST:
        return UCM(LEAVE_MCAST, destroy_id, 0, id);
    default: /* the others begin with the ID */
        return cm_command((uint32_t)number,
                          WITH_ARGUMENTS(rdma_ucm_notify, id, IBV_EVENT_COMM_EST));
    }
}

void call_cm(struct program *program)
{
    uint64_t number = choose(program, RDMA_USER_CM_CMD_MIGRATE_ID + 1);
    uint32_t id = choose_handle(program, &program->device->machine->cm_ids);
    if (number == RDMA_USER_CM_CMD_CREATE_ID)
        add_id(program, choose_space(program));
    else if (number == RDMA_USER_CM_CMD_GET_EVENT)
        take_event(program);
    else if (number == RDMA_USER_CM_CMD_MIGRATE_ID)
        migrate(program, id);
    else if (number == RDMA_USER_CM_CMD_GET_OPTION)
        program_close(program, &program->cm[id % CM_NODES]);
    else
        ask_cm(program, choose_command(program, number, id));
}
