#include "fabric/features.h"

bool fabric_has_pfc(const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++)
        if (fabric->switches[i].lossless)
            return true;
    return false;
}

bool fabric_has_marking(const struct fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->scenario->switch_count; i++)
        for (uint32_t port = 0; port < fabric->switches[i].port_count; port++)
            if (fabric->switches[i].ports[port].marked)
                return true;
    return false;
}

bool fabric_has_trimming(const struct fabric *fabric)
{
    for (uint32_t direction = 0; direction < scenario_directions(fabric->scenario); direction++)
        if (fabric_switch_port(fabric, direction) && fabric_switch_port(fabric, direction)->trims)
            return true;
    return false;
}
