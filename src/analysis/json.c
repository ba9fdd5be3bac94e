#include "analysis/json.h"

#include "analysis/terminal.h"

struct gp_json gp_json_begin(struct gp_output *output)
{
    gp_put_char(output, '{');
    return (struct gp_json){.output = output, .on_terminal = output->is_terminal, .depth = 1};
}

void gp_json_end(struct gp_json *json)
{
    gp_put_text(json->output, "\n}\n");
}

void gp_json_key(struct gp_json *json, const char *key)
{
    if (json->after_value)
        gp_put_char(json->output, ',');
    if (json->depth == 1 || !key)
        gp_put_text(json->output, key ? "\n  " : "\n    ");
    else if (json->after_value)
        gp_put_char(json->output, ' ');
    if (key) {
        gp_put_json_string(json->output, key, strlen(key));
        gp_put_text(json->output, ": ");
    }
    json->after_value = true;
}

void gp_json_open(struct gp_json *json, const char *key, char bracket)
{
    gp_json_key(json, key);
    gp_put_char(json->output, bracket);
    json->after_value = false;
    json->depth++;
}

void gp_json_close(struct gp_json *json, char bracket)
{
    if (bracket == ']' && json->after_value)
        gp_put_text(json->output, "\n  ");
    gp_put_char(json->output, bracket);
    json->after_value = true;
    json->depth--;
}

void gp_json_text(struct gp_json *json, const char *key, const char *text)
{
    gp_json_key(json, key);
    gp_put_field(json->output, text, json->on_terminal, gp_put_json_string);
}

void gp_json_flag(struct gp_json *json, const char *key, bool flag)
{
    gp_json_key(json, key);
    gp_put_text(json->output, flag ? "true" : "false");
}

void gp_json_number(struct gp_json *json, const char *key, uint64_t number)
{
    gp_json_number_or_null(json, key, true, number);
}

void gp_json_real(struct gp_json *json, const char *key, double finite)
{
    gp_json_key(json, key);
    gp_print(json->output, "%.17g", finite);
}

void gp_json_number_or_null(struct gp_json *json, const char *key, bool known, uint64_t number)
{
    gp_json_key(json, key);
    if (known)
        gp_put_unsigned(json->output, number);
    else
        gp_put_text(json->output, "null");
}
