#include "collector/light.h"

#include "format/hash.h"

/* Each turn has its window at a random place, so that it cannot keep step with the program. One
 * that would stick out wraps round, which gives every moment the same chance. */
bool gp_light_pauses(struct gp_light light, uint64_t wall_ns, uint64_t *lasts_ns)
{
    uint64_t turn = wall_ns / light.every_ns, into_turn = wall_ns % light.every_ns;
    uint64_t start = gp_hash(turn, &turn, sizeof turn) % light.every_ns;
    uint64_t since_start = (into_turn + light.every_ns - start) % light.every_ns;
    bool pauses = since_start >= light.length_ns;
    uint64_t until_switch = (pauses ? light.every_ns : light.length_ns) - since_start;
    uint64_t until_next_turn = light.every_ns - into_turn;
    *lasts_ns = until_switch < until_next_turn ? until_switch : until_next_turn;
    return pauses;
}
