/* Which file is which, and the order in which they are read. */
#include <ctype.h>
#include <string.h>

#include "import/draft.h"
#include "import/formats.h"
#include "import/hpcc/hpcc.h"

#define ASSUMED_RATE INT64_C(100000000000)

enum {
    ASSUMED_HOSTS = 9
};

int hpcc_take_file(struct hpcc *hpcc, struct lines *lines)
{
    const char *first = lines_word(lines, 0);
    bool is_number = isdigit((unsigned char)*first);
    if (!is_number && hpcc_is_key(first))
        return lines_assign(&hpcc->config_file, lines, "configs");
    if (is_number && lines->count == 1 && !strpbrk(first, ",;"))
        return lines_assign(&hpcc->flow_file, lines, "lists of flows");
    if (is_number && lines->count == 2)
        return lines_assign(&hpcc->sizes_file, lines, "distributions of sizes");
    if (is_number && (lines->count == 3 || lines->count == 4 || lines->count == 6))
        return lines_assign(&hpcc->topology_file, lines, "topologies");
    return LINES_FAIL(lines,
                      "\"%.40s\" begins none of HPCC's files; a topology begins with its counts of "
                      "nodes, switches and links, a list of flows with its count, and a config "
                      "with a key such as CC_MODE, all parted by spaces",
                      first);
}

int hpcc_write_fabric(struct hpcc *hpcc)
{
    return hpcc_write_topology(hpcc) ? -1 : hpcc_write_config(hpcc);
}

void hpcc_release(struct hpcc *hpcc)
{
    lines_close(&hpcc->config_file);
    lines_close(&hpcc->topology_file);
    lines_close(&hpcc->flow_file);
    lines_close(&hpcc->sizes_file);
    json_decref(hpcc->config);
    for (int64_t i = 0; i < hpcc->node_count; i++)
        free(hpcc->nodes[i].links.items);
    free(hpcc->nodes);
    free(hpcc->links.items);
    free(hpcc->flows.items);
}

static int convert(struct hpcc *hpcc)
{
    struct import *import = hpcc->import;
    for (size_t i = 0; i < import->file_count; i++) {
        struct lines lines;
        bool failed =
            lines_open(&lines, &import->files[i], import->problem) || hpcc_take_file(hpcc, &lines);
        lines_close(&lines);
        if (failed)
            return -1;
    }
    bool has_topology = hpcc->topology_file.name;
    if (hpcc_read_config(hpcc) || (has_topology && hpcc_read_topology(hpcc)) ||
        (hpcc->flow_file.name && hpcc_read_flows(hpcc)) ||
        (!has_topology && hpcc_assume_star(hpcc, ASSUMED_HOSTS, ASSUMED_RATE)))
        return -1;
    if (!hpcc->config_file.name) {
        draft_note(import, "No config was given, so what is not set has rocelab's default.");
        draft_note_on(import, "nic.payload", "Payloads are of 1000 B.");
        draft_set(import->scenario, "nic.payload", json_integer(hpcc_payload(hpcc)));
    }
    return hpcc_write_fabric(hpcc) ? -1 : hpcc_write_workload(hpcc);
}

int hpcc_import(struct import *import)
{
    struct hpcc hpcc = {import};
    int status = convert(&hpcc);
    hpcc_release(&hpcc);
    return status;
}
