#include "host/frame_filter.h"

#include <pcap/pcap.h>
#include <stdlib.h>

int frame_filter_compile(struct frame_filter *filter, const char *expression,
                         struct problem *problem)
{
    pcap_t *compiler = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
    filter->program = calloc(1, sizeof(*filter->program));
    int status = compiler && filter->program ? 0 : FAIL_NO_MEMORY(problem);
    if (status == 0 && pcap_compile(compiler, filter->program, expression, 1, PCAP_NETMASK_UNKNOWN))
        status = FAIL(problem,
                      "%s; write it as for tcpdump, with addresses and not names, as in "
                      "'udp port 4791' or 'ether proto 0x8808'",
                      pcap_geterr(compiler));
    if (compiler)
        pcap_close(compiler);
    return status;
}

bool frame_filter_takes(const struct frame_filter *filter, const uint8_t *bytes, uint32_t length)
{
    struct pcap_pkthdr header = {.caplen = length, .len = length};
    return !filter->program || pcap_offline_filter(filter->program, &header, bytes);
}

void frame_filter_release(struct frame_filter *filter)
{
    if (filter->program)
        pcap_freecode(filter->program);
    free(filter->program);
    filter->program = NULL;
}
