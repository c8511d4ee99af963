// A built-in operator over contiguous numbers, or their products, by vectors.

// A view may start anywhere. The aligned load is faster, and groups the same.
static inline VECTOR load(global const SCALAR *p, long i, bool aligned) {
	return aligned ? ((global const VECTOR *)p)[i] : VLOAD(i, p);
}

static inline VECTOR term(global const SCALAR *x, global const SCALAR *y, long i, bool aligned) {
	return DOT ? vector_times(load(x, i, aligned), load(y, i, aligned)) : load(x, i, aligned);
}

// Takes four vectors a step apart, and then moves on by a stride.
static inline VECTOR walk(global const SCALAR *x, global const SCALAR *y, long i, long end, long step, long stride, bool aligned) {
	VECTOR total = (VECTOR)(r_empty().value.at0);
	for (; i + 3 * step < end; i += stride) {
		const VECTOR a = term(x, y, i, aligned), b = term(x, y, i + step, aligned);
		const VECTOR c = term(x, y, i + 2 * step, aligned), d = term(x, y, i + 3 * step, aligned);
		total = vector_op(total, vector_op(vector_op(a, b), vector_op(c, d)));
	}
	for (; i < end; i += step) total = vector_op(total, term(x, y, i, aligned));
	return total;
}

// Returns, to its first item, the work-group's share of n elements.
SLUICE_WITH_BARRIERS r_cell share(global const SCALAR *x, global const SCALAR *y, long n, local r_cell *tree) {
	const long vectors = n / WIDTH, id = get_global_id(0);
#if SLUICE_SERIAL
	const VECTOR total = walk(x, y, id * (BLOCK / WIDTH), min(vectors, (id + 1) * (BLOCK / WIDTH)), 1, 4, false);
#else
	const long step = get_local_size(0), first = 4 * step * get_group_id(0) + get_local_id(0), stride = 4 * get_global_size(0);
	const VECTOR total = ((size_t)x | (size_t)y) % sizeof(VECTOR) == 0
		? walk(x, y, first, vectors, step, stride, true)
		: walk(x, y, first, vectors, step, stride, false);
#endif
	union { VECTOR all; r_t lane[WIDTH]; } v = {total};
	r_cell mine = r_of(v.lane[0]);
	for (int i = 1; i < WIDTH; i++) mine = r_merge(mine, r_of(v.lane[i]));
	for (long i = vectors * WIDTH + id; i < n; i += get_global_size(0)) {
		const r_t rest = {DOT ? scalar_times(x[i], y[i]) : x[i]};
		mine = r_merge(mine, r_of(rest));
	}
	return r_across(tree, mine);
}

#define INPUTS global const uchar *x, long x_first, long x_bytes, global const uchar *y, long y_first, long y_bytes
#define SHARE share((global const SCALAR *)(x + x_first), (global const SCALAR *)(y + y_first), x_bytes / r_SIZE, tree)

kernel void whole(INPUTS, global uchar *out, long out_first, long out_bytes, uchar keep, SLUICE_TAIL) {
	local r_cell tree[r_TREE];
	const r_cell total = SHARE;
	if (SLUICE_ME == 0) r_deliver((global r_t *)(out + out_first), total, keep);
}

kernel void blocks(INPUTS, global uchar *partials, SLUICE_TAIL) {
	local r_cell tree[r_TREE];
	const r_cell total = SHARE;
	if (SLUICE_ME == 0) ((global r_t *)partials)[get_group_id(0)] = total.value;
}
