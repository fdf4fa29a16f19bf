#include "verbs/link_speed.h"

#include <math.h>

#include "core/util.h"

struct link_speed link_speed_nearest(int64_t rate)
{
    /* Where two give the same rate, the one that real Ethernet NICs report comes first. */
    static const struct {
        unsigned count;
        uint8_t code;
    } widths[] = {{4, 2}, {1, 1}, {2, 16}, {8, 4}, {12, 8}};
    static const struct {
        double rate;
        uint8_t code;
        const char *name;
    } speeds[] = {{25e9, 32, "EDR"}, {50e9, 64, "HDR"}, {100e9, 128, "NDR"}, {10e9, 4, "QDR"},
                  {14e9, 16, "FDR"}, {5e9, 2, "DDR"},   {2.5e9, 1, "SDR"}};
    struct link_speed best = {0};
    double least_error = INFINITY;
    for (size_t width = 0; width < COUNT_OF(widths); width++) {
        for (size_t speed = 0; speed < COUNT_OF(speeds); speed++) {
            double error = fabs(widths[width].count * speeds[speed].rate - (double)rate);
            if (error < least_error) {
                least_error = error;
                best = (struct link_speed){widths[width].code, speeds[speed].code,
                                           widths[width].count, speeds[speed].name};
            }
        }
    }
    return best;
}
