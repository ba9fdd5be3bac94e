/* What a kernel object is, by the code object that is loaded around it. */
#include "sim.h"

#include <elf.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DESCRIPTOR_BYTES = 64,
    DESCRIPTOR_ENTRY_OFFSET = 16
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *known;
static uint64_t generation;

/* A loaded code object starts with its ELF header, on a page boundary below the descriptor. */
static const Elf64_Ehdr *find_image(int gpu, uint64_t object, uint64_t *base)
{
    for (*base = object / PAGE * PAGE;; *base -= PAGE) {
        const Elf64_Ehdr *header = gpu_try(gpu, *base, object - *base + DESCRIPTOR_BYTES);
        if (!header ||
            (!memcmp(header->e_ident, ELFMAG, SELFMAG) && header->e_machine == EM_AMDGPU))
            return header;
    }
}

static void read_symbol(struct kernel *k, const Elf64_Ehdr *header)
{
    const char *image = (const char *)header, *strings = NULL;
    const Elf64_Phdr *segments = (const void *)(image + header->e_phoff);
    const Elf64_Sym *symbols = NULL;
    uint32_t count = 0;

    for (int i = 0; i < header->e_phnum; i++) {
        if (segments[i].p_type != PT_DYNAMIC)
            continue;
        for (const Elf64_Dyn *d = (const void *)(image + segments[i].p_vaddr); d->d_tag != DT_NULL;
             d++) {
            if (d->d_tag == DT_SYMTAB)
                symbols = (const void *)(image + d->d_un.d_ptr);
            else if (d->d_tag == DT_STRTAB)
                strings = image + d->d_un.d_ptr;
            else if (d->d_tag == DT_HASH)
                count = ((const uint32_t *)(image + d->d_un.d_ptr))[1];
        }
    }
    for (uint32_t i = 0; symbols && strings && i < count; i++) {
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            k->load_base + symbols[i].st_value == k->entry) {
            k->name = strdup(strings + symbols[i].st_name);
            k->code_bytes = symbols[i].st_size;
            return;
        }
    }
}

static const char *find_text(const char *from, const char *end, const char *text)
{
    return memmem(from, end - from, text, strlen(text));
}

/* The metadata note is MessagePack with sorted keys: a kernel's arguments precede its symbol. */
static unsigned count_arguments(const Elf64_Ehdr *header, const char *name)
{
    const Elf64_Phdr *segment = (const void *)((const char *)header + header->e_phoff);
    for (int i = 1; i < header->e_phnum && segment->p_type != PT_NOTE; i++)
        segment++;
    char symbol[256];
    snprintf(symbol, sizeof symbol, "%s.kd", name);
    const char *at = (const char *)header + segment->p_vaddr;
    const char *end = find_text(at, at + segment->p_filesz, symbol);
    if (!end)
        return 0;
    for (const char *next; (next = find_text(at, end, ".args"));)
        at = next + 1;

    static const char *const kinds[] = {"by_value", "global_buffer"}; /* the rest are hidden */
    unsigned count = 0;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        for (const char *next = at; (next = find_text(next, end, kinds[i])); next++)
            count++;
    return count;
}

static struct kernel describe(int gpu, uint64_t object)
{
    const char *descriptor = gpu_ptr(gpu, object, DESCRIPTOR_BYTES);
    struct kernel k = {.object = object, .generation = generation};
    k.entry = object + *(const int64_t *)(descriptor + DESCRIPTOR_ENTRY_OFFSET);

    /* ROCr's built-in kernels are bare code at the start of a page of host memory. */
    if (memory_kind(object) == 'H' && object % PAGE == 0) {
        k.name = "<rocr-blit>";
        return k;
    }
    const Elf64_Ehdr *header = find_image(gpu, object, &k.load_base);
    if (!header)
        fatal("kernel object %#lx is not inside a loaded code object", object);
    k.name = "<unknown>";
    read_symbol(&k, header);
    k.arguments = count_arguments(header, k.name);
    return k;
}

static int by_object(const void *left, const void *right)
{
    const struct kernel *a = left, *b = right;
    return (a->object > b->object) - (a->object < b->object);
}

/* Superseded entries are left allocated, since another queue may still be running one. */
const struct kernel *kernel_find(int gpu, uint64_t object)
{
    pthread_mutex_lock(&lock);
    struct kernel **node = tfind(&(struct kernel){.object = object}, &known, by_object);
    if (!node || (*node)->generation != generation) {
        struct kernel *fresh = malloc(sizeof *fresh);
        if (!fresh || (*fresh = describe(gpu, object), !(node = tsearch(fresh, &known, by_object))))
            fatal("out of memory");
        *node = fresh;
    }
    const struct kernel *k = *node;
    pthread_mutex_unlock(&lock);
    return k;
}

void kernel_forget_all(void)
{
    pthread_mutex_lock(&lock);
    generation++;
    pthread_mutex_unlock(&lock);
}

/* Length of the gfx9 instruction whose first dword is w. */
static unsigned instruction_bytes(uint32_t w)
{
    enum {
        SDWA = 249,
        DPP = 250,
        LITERAL = 255
    };
    if (w >> 31 == 0) { /* VOP1, VOP2, VOPC; madmk and madak always carry a literal */
        unsigned src0 = w & 0x1ff, op = w >> 25;
        bool mad = op == 23 || op == 24 || op == 36 || op == 37;
        return src0 == SDWA || src0 == DPP || src0 == LITERAL || mad ? 8 : 4;
    }
    if (w >> 30 == 3) /* memory instructions and VOP3 */
        return 8;
    bool literal0 = (w & 0xff) == LITERAL, literal1 = (w >> 8 & 0xff) == LITERAL;
    if (w >> 23 == 0x17f) /* SOPP */
        return 4;
    if (w >> 23 == 0x17d) /* SOP1 */
        return literal0 ? 8 : 4;
    if (w >> 28 == 0xb && w >> 23 != 0x17e) /* SOPK; only s_setreg_imm32_b32 is long */
        return (w >> 23 & 0x1f) == 20 ? 8 : 4;
    return literal0 || literal1 ? 8 : 4; /* SOP2, SOPC */
}

/* Address of the kernel's nth instruction, wrapping around at its end. */
uint64_t kernel_instruction(int gpu, const struct kernel *k, uint64_t nth)
{
    if (!k->code_bytes)
        return k->entry;
    const uint32_t *code = gpu_ptr(gpu, k->entry, k->code_bytes);
    uint64_t count = 0, offset = 0;
    for (uint64_t at = 0; at < k->code_bytes; at += instruction_bytes(code[at / 4]))
        count++;
    for (nth %= count; nth; nth--)
        offset += instruction_bytes(code[offset / 4]);
    return k->entry + offset;
}
