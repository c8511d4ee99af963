// Printing for OpenCL C kernels. A statement is built in private memory and
// then added to the stream whole.
#ifndef SLUICE_STATEMENT_MAX
#define SLUICE_STATEMENT_MAX 256
#endif

typedef global uchar *sluice_stream;

typedef struct {
  uint size; // may pass the end of bytes; the statement is then dropped
  uchar spaced;
  uchar bytes[SLUICE_STATEMENT_MAX];
} sluice_statement;

void sluice_begin(sluice_statement *s) {
  s->size = 0;
  s->spaced = 0;
}

void sluice_bytes(sluice_statement *s, ulong bits, uint n) {
  for (uint i = 0; i < n; i++, s->size++)
    if (s->size < SLUICE_STATEMENT_MAX) s->bytes[s->size] = (uchar)(bits >> (8 * i));
}

void sluice_operand(sluice_statement *s, uchar tag, ulong bits, uint n) {
  sluice_bytes(s, tag | s->spaced, 1);
  s->spaced = 0;
  sluice_bytes(s, bits, n);
}

void sluice_chars(sluice_statement *s, constant char *text, uint n) {
  sluice_operand(s, 1, n, 4);
  for (uint i = 0; i < n; i++) sluice_bytes(s, (uchar)text[i], 1);
}

#define sluice_text(s, literal) sluice_chars(s, literal, sizeof(literal) - 1)
#define sluice_long(s, v) sluice_operand(s, 2, (ulong)(long)(v), 8)
#define sluice_ulong(s, v) sluice_operand(s, 3, (ulong)(v), 8)
#define sluice_float(s, v) sluice_operand(s, 4, as_uint((float)(v)), 8)
#define sluice_double(s, v) sluice_operand(s, 5, as_ulong((double)(v)), 8)
#define sluice_bool(s, v) sluice_operand(s, 6, (v) != 0, 8)
#define sluice_newline(s) sluice_operand(s, 7, 0, 0)
#define sluice_space(s) ((s)->spaced = 0x80) // before the next operand

void sluice_print(sluice_stream stream, const sluice_statement *s) {
  volatile global uint *head = (volatile global uint *)stream;
  global uchar *body = stream + 16;
  uint capacity = head[2];
  if (s->size <= SLUICE_STATEMENT_MAX && atomic_add(&head[0], 0) + s->size <= capacity) {
    uint at = atomic_add(&head[0], s->size);
    if (at + s->size <= capacity) {
      for (uint i = 0; i < s->size; i++) body[at + i] = s->bytes[i];
      return;
    }
    if (at < capacity) body[at] = 0;
  }
  atomic_inc(&head[1]);
}
