#include "cli/triggers.h"

#include <string.h>

#include "cli/filters.h"
#include "cli/options.h"
#include "support/message.h"

static struct gp_trigger *add_rule(struct gp_trigger_rules *rules, const char *option,
                                   const char *name)
{
    size_t size = strlen(name);
    if (!size || size >= GP_TRIGGER_NAME_SIZE)
        gp_fatal("%s takes a name of 1 to %d bytes; end it with * for all names that begin so",
                 option, GP_TRIGGER_NAME_SIZE - 1);
    if (rules->count == GP_MAX_TRIGGERS)
        gp_fatal("--capture-range and --dump-if can be given %d times in all", GP_MAX_TRIGGERS);
    struct gp_trigger *rule = &rules->items[rules->count++];
    memcpy(rule->name, name, size + 1);
    rule->compared = (uint32_t)(name[size - 1] == '*' ? size - 1 : size + 1);
    return rule;
}

void gp_add_captured_range(struct gp_trigger_rules *rules, char *text)
{
    struct gp_range_choice choice = gp_parse_range_choice("--capture-range", text);
    struct gp_trigger *rule = add_rule(rules, "--capture-range", choice.name);
    rule->first = choice.first;
    rule->last = choice.last;
}

void gp_add_dump_condition(struct gp_trigger_rules *rules, char *text)
{
    char *sign = strrchr(text, '>');
    uint64_t limit_ns = sign ? gp_duration("--dump-if", sign + 1 + strspn(sign + 1, " ")) : 0;
    if (!limit_ns)
        gp_fatal("--dump-if takes a range and a time above 0, in quotes as in 'step>2s', not '%s'",
                 text);
    while (sign > text && sign[-1] == ' ')
        sign--;
    *sign = 0;
    add_rule(rules, "--dump-if", text)->limit_ns = limit_ns;
}
