/* The text functions of output.h. */
#include "support/output.h"

/* The size of the well-formed UTF-8 character at `text`, or 0. mbrtowc would depend on the
 * locales that are installed, and lets values past U+10FFFF through. */
static size_t character_size(const char *text, size_t left)
{
    const unsigned char *byte = (const unsigned char *)text;
    if (byte[0] < 0x80)
        return 1;
    size_t size = byte[0] >= 0xf0 ? 4 : byte[0] >= 0xe0 ? 3 : 2;
    if (byte[0] < 0xc2 || byte[0] > 0xf4 || size > left)
        return 0;
    unsigned low = byte[0] == 0xe0 ? 0xa0 : byte[0] == 0xf0 ? 0x90 : 0x80;
    unsigned high = byte[0] == 0xed ? 0x9f : byte[0] == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < size; i++, low = 0x80, high = 0xbf)
        if (byte[i] < low || byte[i] > high)
            return 0;
    return size;
}

#define EACH(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline uint64_t word_at(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return word;
}

/* Looks at eight bytes at once. A byte's top bit gets set if it is past '~', or by a borrow. */
static inline bool is_plain_word(uint64_t word)
{
    return !((word | (word + EACH(1)) | (word - EACH(' ')) | ((word ^ EACH('"')) - EACH(1)) |
              ((word ^ EACH('\\')) - EACH(1)) | ((word ^ EACH(',')) - EACH(1))) &
             EACH(0x80));
}

/* How many bytes at the start no format has to treat specially. */
static size_t plain_size(const char *text, size_t size)
{
    size_t plain = 0;
    while (plain + sizeof(uint64_t) <= size && is_plain_word(word_at(text + plain)))
        plain += sizeof(uint64_t);
    while (plain < size && text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' &&
           text[plain] != '\\' && text[plain] != ',')
        plain++;
    return plain;
}

/* A spreadsheet would run such text, so it gets an apostrophe in front. So does the same text after
 * any apostrophes, or taking that one off again would be ambiguous. */
static bool looks_like_formula(const char *text, size_t size)
{
    size_t at = 0;
    while (at < size && text[at] == '\'')
        at++;
    return at < size && text[at] && strchr("=+-@\t\r", text[at]);
}

static void put_quoted(struct gp_output *output, const char *text, size_t size, bool json)
{
    gp_put_char(output, '"');
    if (!json && looks_like_formula(text, size))
        gp_put_char(output, '\'');
    for (size_t at = 0;;) {
        size_t step = plain_size(text + at, size - at);
        const char *bracket = output->is_in_html ? memchr(text + at, '<', step) : NULL;
        if (bracket)
            step = (size_t)(bracket - text) - at;
        gp_put(output, text + at, step);
        at += step;
        if (at == size)
            break;
        unsigned char byte = (unsigned char)text[at];
        step = character_size(text + at, size - at);
        if (!step) {
            gp_print(output, json ? "\\\\x%02x" : "\\x%02x", byte);
        } else if (json &&
                   (byte < ' ' || byte == 0x7f || bracket)) { /* Perfetto refuses a bare DEL */
            gp_print(output, "\\u%04x", byte);
        } else {
            if (byte == '"' || (json && byte == '\\'))
                gp_put_char(output, json ? '\\' : '"');
            gp_put(output, text + at, step);
        }
        at += step ? step : 1;
    }
    gp_put_char(output, '"');
}

void gp_put_json_string(struct gp_output *output, const char *text, size_t size)
{
    put_quoted(output, text, size, true);
}

void gp_put_csv_string(struct gp_output *output, const char *text, size_t size)
{
    put_quoted(output, text, size, false);
}

void gp_put_csv_field(struct gp_output *output, const char *text, size_t size)
{
    if (plain_size(text, size) == size && !looks_like_formula(text, size))
        gp_put(output, text, size);
    else
        put_quoted(output, text, size, false);
}

static bool is_control(const unsigned char *character)
{
    return character[0] < ' ' || character[0] == 0x7f ||
           (character[0] == 0xc2 && character[1] < 0xa0);
}

static void add_escaped(struct gp_bytes *bytes, const char *text, size_t size, bool controls)
{
    size_t kept = 0;
    for (size_t at = 0; at < size;) {
        if (!controls && at + sizeof(uint64_t) <= size && !(word_at(text + at) & EACH(0x80))) {
            at += sizeof(uint64_t);
            continue;
        }
        size_t step = character_size(text + at, size - at);
        if (step && !(controls && is_control((const unsigned char *)text + at))) {
            at += step;
            continue;
        }
        gp_bytes_add(bytes, text + kept, at - kept);
        gp_bytes_print(bytes, "\\x%02x", (unsigned char)text[at]);
        kept = ++at;
    }
    gp_bytes_add(bytes, text + kept, size - kept);
    bytes->items[bytes->count] = 0;
}

void gp_add_utf8(struct gp_bytes *bytes, const char *text, size_t size)
{
    add_escaped(bytes, text, size, false);
}

void gp_add_printable(struct gp_bytes *bytes, const char *text, size_t size)
{
    add_escaped(bytes, text, size, true);
}

void gp_add_shell_word(struct gp_bytes *bytes, const char *word)
{
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, safe)]) {
        gp_bytes_print(bytes, "%s", word);
        return;
    }
    gp_bytes_print(bytes, "'");
    for (; *word; word++)
        gp_bytes_print(bytes, *word == '\'' ? "'\\'%c" : "%c", *word);
    gp_bytes_print(bytes, "'");
}
