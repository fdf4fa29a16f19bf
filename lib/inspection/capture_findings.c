/* What the capture itself lacks, and so what cannot be said. */
#include "core/text.h"
#include "inspection/findings.h"
#include "inspection/state.h"

#define SNAP_REMEDY "Capture whole frames (tcpdump -s 0). Only the ICRC needs more than 256 bytes."

void find_steps_back(json_t *findings, const struct inspection *inspection)
{
    if (inspection->backward.frames)
        add_finding(
            findings, "time_runs_backwards", "capture",
            "Sort the file (reordercap FILE SORTED), and inspect that.",
            "The timestamps run backwards %s, first by %s at frame %lu, as when files are "
            "joined in the wrong order or a clock is set. Frames are read in the file's "
            "order, so the figures may be off, and any gaps, resends or timeouts may not be real.",
            COUNTED(inspection->backward.frames, "time"),
            TIME_TEXT(inspection->backward.first_step), inspection->backward.first_frame);
}

static void find_absent_roce(json_t *findings, const json_t *document,
                             const struct inspection *inspection)
{
    const uint64_t *kinds = inspection->kinds;
    if (kinds[DECODED_ROCE_V1])
        add_finding(findings, "roce_v1", "capture",
                    "Choose a RoCEv2 GID (show_gids), as with NCCL_IB_GID_INDEX or perftest -x.",
                    "It has %s of RoCE v1, which cannot be routed or marked, and is not read here.",
                    COUNTED(kinds[DECODED_ROCE_V1], "frame"));
    else if (!number_at(document, "roce_frames"))
        add_finding(findings, "no_roce", "capture",
                    "A NIC's own RoCE bypasses the kernel, so capture on its RDMA device (tcpdump "
                    "-i mlx5_0) or on a mirror port.",
                    "It has %s, and no RoCEv2 (UDP port 4791).",
                    COUNTED(inspection->frames, "frame"));
    if (kinds[DECODED_UNKNOWN_LINK])
        add_finding(findings, "unknown_link_type", "capture", "Capture on an Ethernet interface.",
                    "%s of link type %u could not be read.",
                    COUNTED(kinds[DECODED_UNKNOWN_LINK], "frame"), inspection->unknown_link_type);
}

static void find_cuts(json_t *findings, const struct inspection *inspection)
{
    if (inspection->kinds[DECODED_UNREADABLE_ROCE])
        add_finding(findings, "unreadable", "capture", SNAP_REMEDY,
                    "%s for RoCE's port could not be read, for want of a whole transport header.",
                    COUNTED(inspection->kinds[DECODED_UNREADABLE_ROCE], "frame"));
    char more[400] = "";
    if (inspection->cut_extensions)
        APPEND(more, " Some lack part of their headers too, so NAKs and gaps may be missed.");
    if (inspection->handshakes.unread)
        APPEND(more, " That leaves %s unread, so connections and rejections may be missed.",
               COUNTED(inspection->handshakes.unread, "connection-manager message"));
    if (inspection->handshakes.cut)
        APPEND(more, " Of %s only the start was read, which may lack the path MTU and timeout.",
               COUNTED(inspection->handshakes.cut, "connection request"));
    if (inspection->cut_frames)
        add_finding(findings, "truncated", "capture", SNAP_REMEDY,
                    "The ICRC was not checked in %s, which the capture cut short. Bytes are "
                    "counted from the IP length.%s",
                    COUNTED(inspection->cut_frames, "frame"), more);
}

void find_in_capture(json_t *findings, const json_t *document, const struct inspection *inspection,
                     const char *damage)
{
    struct spread unseen =
        spread_of(json_object_get(document, "queue_pairs"), PATH("unseen_packets"));
    find_absent_roce(findings, document, inspection);
    find_cuts(findings, inspection);
    if (unseen.worst)
        add_finding(findings, "capture_missed", phrase_queue_pair(unseen.worst).text,
                    "Give the capture a larger buffer and a snap length (tcpdump -B 262144 -s "
                    "128), and capture on every path.",
                    "The receiver acknowledged %s that the capture lacks. The network delivered "
                    "them, so goodput reads low.%s",
                    COUNTED(number_at(unseen.worst, "unseen_packets"), "packet"),
                    phrase_others(unseen, "such packet").text);
    if (inspection->unfollowed)
        add_finding(findings, "too_many_queue_pairs", "capture",
                    "Split the file by host, as with tcpdump -r FILE -w PART host ADDRESS.",
                    "Only the first %d directions of queue pairs are followed, which leaves %s out "
                    "of the bytes, gaps and resends.",
                    INDEX_MOST_ITEMS, COUNTED(inspection->unfollowed, "packet"));
    if (damage)
        add_finding(findings, "capture_damaged", "capture",
                    "Stop the capture before you copy its file, or mend the file with editcap.",
                    "Reading ended after frame %lu: %s. The figures are of the frames until then.",
                    inspection->frames, damage);
}
