// A prefix scan. Each work-group has a block, which it takes a tile at a time,
// and each of its items has a few neighbouring elements of the tile.

#define EACH (SLUICE_SERIAL ? 256 : 8)

// With LLVM 18, PoCL 6 aborts on the loops between barriers if it can analyse them.
#if defined(POCL_DEVICE_ADDRESS_BITS) && !SLUICE_SERIAL
#define COUNTER volatile long
#else
#define COUNTER long
#endif

// Scans the elements from lo up to hi, after carry, and returns the new carry.
// Unless write is set, that is all it does.
static inline r_cell scan(global const r_t *x, global r_t *out, long lo, long hi,
		r_cell carry, bool write, bool exclusive, local r_cell *tree) {
	const uint me = SLUICE_ME, peers = SLUICE_PEERS;
	for (long tile = lo; tile < hi; tile += peers * EACH) {
		const long first = tile + me * EACH, last = min(first + EACH, hi);
		r_cell mine = r_empty();
		for (COUNTER i = first; i < last; i++) mine = r_merge(mine, r_of(x[i]));
		tree[me] = mine;
		SLUICE_BARRIER(CLK_LOCAL_MEM_FENCE);
		for (uint reach = 1; reach < peers; reach *= 2) {
			if (me >= reach) mine = r_merge(tree[me - reach], mine);
			SLUICE_BARRIER(CLK_LOCAL_MEM_FENCE);
			tree[me] = mine;
			SLUICE_BARRIER(CLK_LOCAL_MEM_FENCE);
		}
		const r_cell before = me == 0 ? carry : r_merge(carry, tree[me - 1]);
		carry = r_merge(carry, tree[peers - 1]);
		r_cell run = r_empty();
		for (COUNTER i = first; write && i < last; i++) {
			const r_cell with = r_merge(run, r_of(x[i]));
			out[i] = r_merge(before, exclusive ? run : with).value;
			run = with;
		}
		SLUICE_BARRIER(CLK_LOCAL_MEM_FENCE);
	}
	return carry;
}

#define PARAMETERS global const uchar *x, long x_first, long x_bytes, global uchar *out, long out_first, long out_bytes, \
	global uchar *scratch, long block, uchar exclusive, SLUICE_TAIL

#define SCAN_BLOCK(carry, write) scan((global const r_t *)(x + x_first), (global r_t *)(out + out_first), \
	id * block, min((id + 1) * block, x_bytes / r_SIZE), carry, write, exclusive, tree)

kernel void scan_totals(PARAMETERS) {
	local r_cell tree[r_TREE];
	const long id = get_group_id(0);
	const r_cell total = SCAN_BLOCK(r_empty(), false);
	if (SLUICE_ME == 0) ((global r_t *)scratch)[id] = total.value;
}

kernel void scan_carries(PARAMETERS) {
	local r_cell tree[r_TREE];
	global r_t *totals = (global r_t *)scratch;
	scan(totals, totals, 0, (x_bytes / r_SIZE - 1) / block, r_empty(), true, false, tree);
}

kernel void scan_blocks(PARAMETERS) {
	local r_cell tree[r_TREE];
	const long id = get_group_id(0);
	SCAN_BLOCK(id == 0 ? r_empty() : r_of(((global r_t *)scratch)[id - 1]), true);
}
