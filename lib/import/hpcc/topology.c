/* Node n becomes the host hN or the switch sN. */
#include <ctype.h>
#include <string.h>

#include "import/draft.h"
#include "import/hpcc/hpcc.h"

static const struct field rate_field = {"a rate such as 100Gbps", UNIT_RATE, LOWEST_RATE, 1e13};
static const struct field delay_field = {"a delay such as 1000ns", UNIT_TIME, 0, 1e13};
static const struct field loss_field = {"the share that is lost", UNIT_SHARE, 0, 1};

struct header {
    int64_t nodes, switches, links;
    int64_t gpus_per_server, nvswitches; /* SimAI's */
};

const struct hpcc_link *hpcc_find_link(const struct hpcc *hpcc, int64_t from, int64_t to)
{
    for (size_t i = 0; from < hpcc->node_count && i < hpcc->nodes[from].links.count; i++)
        if (hpcc_far_end(hpcc_link_of(hpcc, from, i), from) == to)
            return hpcc_link_of(hpcc, from, i);
    return NULL;
}

static int make_nodes(struct hpcc *hpcc, int64_t count)
{
    hpcc->nodes = calloc((size_t)count, sizeof(*hpcc->nodes));
    hpcc->node_count = hpcc->nodes ? count : 0;
    return hpcc->nodes ? 0 : FAIL_NO_MEMORY(hpcc->import->problem);
}

static int add_link(struct hpcc *hpcc, struct hpcc_link link)
{
    struct hpcc_link *added = list_extend(&hpcc->links, sizeof(link));
    if (!added)
        return FAIL_NO_MEMORY(hpcc->import->problem);
    *added = link;
    for (int end = 0; end < 2; end++) {
        struct list *links = &hpcc->nodes[link.ends[end]].links;
        LIST_APPEND(links, size_t, hpcc->links.count - 1);
        if (links->is_short)
            return FAIL_NO_MEMORY(hpcc->import->problem);
    }
    return 0;
}

/*
 * HPCC:           nodes switches links
 * ns3-datacenter: nodes switches ToRs links, and perhaps two capacities
 * SimAI:          nodes GPUs-per-server NVSwitches switches links GPU-type
 */
static int read_header(const struct lines *lines, struct header *header)
{
    bool is_simai = isalpha((unsigned char)*lines_word(lines, 5));
    size_t links_at = is_simai ? 4 : MIN(lines->count - 1, 3);
    return lines_whole(lines, 0, WHOLE_FIELD("the count of nodes", 3, HPCC_MOST_NODES),
                       &header->nodes) ||
           lines_whole(lines, is_simai ? 3 : 1,
                       WHOLE_FIELD("the count of switches", 1, MAX_SWITCHES), &header->switches) ||
           lines_whole(lines, links_at, WHOLE_FIELD("the count of links", 2, MAX_CABLES),
                       &header->links) ||
           (is_simai && (lines_whole(lines, 1, WHOLE_FIELD("the GPUs in a server", 1, 1024),
                                     &header->gpus_per_server) ||
                         lines_whole(lines, 2, WHOLE_FIELD("the count of NVSwitches", 0, MAX_HOSTS),
                                     &header->nvswitches)));
}

static int read_node(const struct hpcc *hpcc, size_t index, const char *what, int64_t *node)
{
    return lines_whole(&hpcc->topology_file, index, WHOLE_FIELD(what, 0, hpcc->node_count - 1),
                       node);
}

static int read_switches(struct hpcc *hpcc, const struct header *header)
{
    struct lines *lines = &hpcc->topology_file;
    int64_t wanted = header->nvswitches + header->switches;
    for (int64_t done = 0; done < wanted;) {
        if (!lines_next(lines) || done + (int64_t)lines->count > wanted)
            return LINES_FAIL(lines,
                              "expected the numbers of %ld switches, as the first line "
                              "says, and no more; mend one or the other",
                              wanted);
        for (size_t i = 0; i < lines->count; i++, done++) {
            int64_t node;
            if (read_node(hpcc, i, "a switch's number", &node))
                return -1;
            hpcc->nodes[node].role = done < header->nvswitches ? HPCC_NVSWITCH : HPCC_SWITCH;
        }
    }
    return 0;
}

/* A server's NVSwitches are one crossbar, so a GPU's links to them add up. */
static void add_nvlink(struct hpcc *hpcc, const struct hpcc_link *link)
{
    json_t *scenario = hpcc->import->scenario;
    double rate = hpcc->nodes[link->ends[0]].nvlink_rate += (double)link->rate;
    draft_set(scenario, "topology.scale_up.bandwidth", json_sprintf("%.12gGB/s", rate / 8e9));
    draft_set(scenario, "topology.scale_up.latency", draft_time(2 * link->delay));
    draft_note(hpcc->import, "Each server's NVSwitches became a scale-up domain, which is a fluid "
                             "model and the same for all GPUs.");
}

static int read_link(struct hpcc *hpcc)
{
    const struct lines *lines = &hpcc->topology_file;
    struct hpcc_link link;
    if (lines->count != 5)
        return LINES_FAIL(lines, "expected a link in five columns, as in \"0 1 100Gbps 1000ns 0\"; "
                                 "mend it, or the counts on the first line");
    if (read_node(hpcc, 0, "a node", &link.ends[0]) ||
        read_node(hpcc, 1, "a node", &link.ends[1]) ||
        lines_whole(lines, 2, &rate_field, &link.rate) ||
        lines_whole(lines, 3, &delay_field, &link.delay) ||
        lines_real(lines, 4, &loss_field, &link.loss))
        return -1;
    if (hpcc->nodes[link.ends[1]].role == HPCC_HOST)
        link = (struct hpcc_link){{link.ends[1], link.ends[0]}, link.rate, link.delay, link.loss};
    enum hpcc_role near = hpcc->nodes[link.ends[0]].role;
    enum hpcc_role far = hpcc->nodes[link.ends[1]].role;
    if (near == HPCC_HOST && far == HPCC_NVSWITCH) {
        add_nvlink(hpcc, &link);
        return 0;
    }
    if (far != HPCC_SWITCH || near == HPCC_NVSWITCH || link.ends[0] == link.ends[1])
        return LINES_FAIL(lines, "a link joins a switch to a host or to another switch, and this "
                                 "does not; mend it, or the list of switches");
    if (hpcc_find_link(hpcc, link.ends[0], link.ends[1]))
        draft_note(hpcc->import, "Of several links between two nodes only the first is kept: that "
                                 "simulator also routes over just one.");
    else if (hpcc_is_host(hpcc, link.ends[0]))
        draft_note(hpcc->import, "Some hosts have several links. Here a host has one, so only the "
                                 "first of each is kept, and they have that much less bandwidth.");
    else
        return add_link(hpcc, link);
    return 0;
}

int hpcc_read_topology(struct hpcc *hpcc)
{
    struct lines *lines = &hpcc->topology_file;
    struct header header = {0};
    if (read_header(lines, &header) || make_nodes(hpcc, header.nodes) ||
        read_switches(hpcc, &header))
        return -1;
    if (header.gpus_per_server)
        draft_set(hpcc->import->scenario, "topology.nics_per_server",
                  json_integer(header.gpus_per_server));
    for (int64_t done = 0; done < header.links; done++) {
        if (!lines_next(lines))
            return LINES_FAIL(lines,
                              "the file ends after %ld of its %ld links; add the rest, or "
                              "mend the count on the first line",
                              done, header.links);
        if (read_link(hpcc))
            return -1;
    }
    if (lines_next(lines) && isdigit((unsigned char)*lines_word(lines, 0)))
        draft_note(hpcc->import,
                   "The topology has rows beyond its count of %ld links; they are "
                   "left out, as that simulator leaves them.",
                   header.links);
    return 0;
}

int hpcc_assume_star(struct hpcc *hpcc, int64_t hosts, int64_t rate)
{
    const struct hpcc_flow *flows = hpcc->flows.items;
    int64_t hub = hpcc->flows.count ? 0 : hosts;
    for (size_t i = 0; i < hpcc->flows.count; i++)
        hub = MAX(hub, MAX(flows[i].from, flows[i].to) + 1);
    if (make_nodes(hpcc, hub + 1))
        return -1;
    hpcc->nodes[hub].role = HPCC_SWITCH;
    for (int64_t host = 0; host < hub; host++)
        if (add_link(hpcc, (struct hpcc_link){{host, hub}, rate, MICROSECOND}))
            return -1;
    draft_note_on(hpcc->import, "topology.kind", "No topology was given, so a star is assumed.");
    draft_note_on(hpcc->import, "topology", "It has %ld hosts at %s, on links of 1 us.", hub,
                  RATE_TEXT(rate));
    return 0;
}

json_t *hpcc_name_link(const struct hpcc *hpcc, int64_t from, const char *arrow, int64_t to)
{
    return json_sprintf("%c%ld%s%c%ld", hpcc_is_host(hpcc, from) ? 'h' : 's', from, arrow,
                        hpcc_is_host(hpcc, to) ? 'h' : 's', to);
}

json_t *hpcc_list_hosts(const struct hpcc *hpcc)
{
    json_t *hosts = json_array();
    for (int64_t node = 0; node < hpcc->node_count; node++)
        if (hpcc_is_host(hpcc, node))
            json_array_append_new(hosts, draft_host(node));
    return hosts;
}

int hpcc_write_topology(struct hpcc *hpcc)
{
    json_t *switches = json_array();
    json_t *links = json_array();
    int64_t hosts = 0;
    bool has_gaps = false;
    for (int64_t node = 0; node < hpcc->node_count; node++) {
        if (hpcc_is_host(hpcc, node))
            has_gaps |= node != hosts++;
        else if (hpcc->nodes[node].role == HPCC_SWITCH && hpcc->nodes[node].links.count)
            json_array_append_new(switches, json_sprintf("s%ld", node));
        else if (hpcc->nodes[node].role != HPCC_NVSWITCH)
            draft_note(hpcc->import, "Nodes that have no link are left out.");
    }
    for (size_t i = 0; i < hpcc->links.count; i++) {
        const struct hpcc_link *link = (struct hpcc_link *)hpcc->links.items + i;
        json_t *name = hpcc_name_link(hpcc, link->ends[0], "<->", link->ends[1]);
        double loss = link->loss > 0 ? link->loss : hpcc_setting(hpcc, "ERROR_RATE_PER_LINK", 0);
        if (loss > 0)
            draft_append(hpcc->import, "faults",
                         json_pack("{sOsfss}", "link", name, "loss", loss, "only", "roce"));
        json_array_append_new(links, draft_link(name, link->rate, link->delay));
    }
    draft_graph(hpcc->import, switches, links, has_gaps);
    if (hosts < 2)
        return FAIL(hpcc->import->problem,
                    "%s: fewer than two hosts have a link; add links, or "
                    "mend the list of switches",
                    hpcc->topology_file.name);
    return 0;
}
