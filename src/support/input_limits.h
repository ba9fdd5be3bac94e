/* How large and how deep users' files may be. docs/troubleshooting.md states each limit, and
 * tests/limits/ tries each from both sides. */
#ifndef GP_SUPPORT_INPUT_LIMITS_H
#define GP_SUPPORT_INPUT_LIMITS_H

/* ---- Input and metric files ---- */

#define GP_TEXT_FILE_LIMIT (4 << 20) /* bytes, with those of the files that it includes */
#define GP_INCLUDE_LIMIT 32          /* likewise */
#define GP_WARNING_LIMIT 100         /* that one command shows */
#define GP_JOB_LIMIT 1000            /* or lines with counters or calls */
#define GP_VALUE_LIMIT (128 << 10)   /* bytes of a list or a text, as on a command line */
#define GP_ITEM_LIMIT 20000          /* counters and other names in all lists, with repeats */
#define GP_DEVICE_ITEM_LIMIT 1000    /* of those, with :device=N */

/* ---- Their JSON and YAML ---- */

#define GP_DOCUMENT_DEPTH_LIMIT 16
#define GP_DOCUMENT_VALUE_LIMIT 100000
#define GP_ANCHOR_LIMIT 2000
#define GP_EXPANDED_LIMIT (8 << 20) /* bytes, with aliases written out */
#define GP_ALIASED_DEPTH_LIMIT 64   /* likewise */

/* What it may take to compile a regular expression. */
#define GP_PATTERN_MEMORY_LIMIT (64 << 20)
#define GP_PATTERN_SECONDS_LIMIT 1

/* ---- Formulas ---- */

#define GP_METRIC_NAME_LIMIT 255 /* bytes */
#define GP_PARENTHESES_LIMIT 100
#define GP_FORMULA_TERM_LIMIT 20000 /* with the metrics in it written out */
#define GP_PLAN_TERM_LIMIT 200000
#define GP_LISTING_TERM_LIMIT 1000000

/* ---- Imports ---- */

#define GP_LONGEST_LINE (4 << 20) /* or cell of a database, or event in JSON */
#define GP_ROW_LINE_LIMIT 200     /* of a text with line ends in it */
#define GP_COLUMN_COUNT_LIMIT 20000
#define GP_JSON_DEPTH_LIMIT 200
#define GP_JSON_TOKEN_LIMIT (16 << 20)
#define GP_DATABASE_YIELD_LIMIT 1000 /* times its size, as for gzip */
#define GP_MAX_IMPORTED_PROCESSES 20000
#define GP_IMPORT_MEMORY_LIMIT (256 << 20) /* for distinct names and ids, and for open spans */

/* ---- Code ---- */

#define GP_SYMBOL_LIMIT 8192
#define GP_DEMANGLING_LIMIT_MS 20 /* of CPU time, for one symbol */
#define GP_DEMANGLED_LIMIT 256    /* times the size of the symbol */
#define GP_INLINING_LIMIT 1024    /* functions in each other, or other entries of DWARF */
#define GP_SOURCE_FILE_LIMIT (32 << 20)
#define GP_SOURCE_LINE_LIMIT 2000000

#endif
