// Partial results of the operator $_op on the type $_t, and the last pass.

typedef char $_must_have_the_size_of_its_Go_type[sizeof($_t) == $_SIZE ? 1 : -1];

// A cell can be empty only if there is no identity. Rusticl miscompiles copies of a struct that has one
// field, or is aligned to less than a word. So there every cell has a flag, and that is a word.
#ifdef SLUICE_RUSTICL
typedef struct { $_t value; uint full; } $_cell;
#define $_CELL(value, full) {value, full}
#elif $_HAS_IDENTITY
typedef struct { $_t value; } $_cell;
#define $_CELL(value, full) {value}
#else
typedef struct { $_t value; uchar full; } $_cell;
#define $_CELL(value, full) {value, full}
#endif

static inline $_cell $_of($_t value) {
	$_cell c = $_CELL(value, 1);
	return c;
}

static inline $_cell $_empty(void) {
	union { uchar bytes[$_SIZE]; $_t value; } identity = {$_IDENTITY};
	$_cell c = $_CELL(identity.value, 0);
	return c;
}

static inline $_cell $_merge($_cell a, $_cell b) {
#if !$_HAS_IDENTITY
	if (!a.full) return b;
	if (!b.full) return a;
#endif
	return $_of($_op(a.value, b.value));
}

// In scratch, all the values come first and then the flags.
typedef struct { global $_t *values; global uchar *full; } $_cells;

static inline $_cells $_cells_at(global uchar *memory, long count, long first) {
	$_cells c = {(global $_t *)memory + first, memory + ($_HAS_IDENTITY ? 0 : count * $_SIZE + first)};
	return c;
}

static inline $_cell $_load($_cells from, long i) {
#if !$_HAS_IDENTITY
	if (!from.full[i]) return $_empty();
#endif
	return $_of(from.values[i]);
}

static inline void $_store($_cells to, long i, $_cell c) {
#if !$_HAS_IDENTITY
	to.full[i] = c.full;
#endif
	to.values[i] = c.value;
}

// Returns, to its first item, the combination of a work-group's cells. The group
// may have any size, and the tree is free again afterwards.
SLUICE_WITH_BARRIERS $_cell $_across(local $_cell *tree, $_cell mine) {
#if !SLUICE_SERIAL
	const uint me = SLUICE_ME, peers = SLUICE_PEERS;
	for (uint base = 0; base < peers; base += $_TREE) {
		if (me - base < $_TREE) tree[me - base] = base == 0 ? mine : $_merge(tree[me - base], mine);
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	for (uint reach = $_TREE / 2; reach > 0; reach /= 2) {
		if (me < reach && me + reach < peers) tree[me] = $_merge(tree[me], tree[me + reach]);
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	if (me == 0) mine = tree[0];
#endif
	return mine;
}

static inline void $_deliver(global $_t *out, $_cell total, uchar keep) {
	*out = keep ? $_merge($_of(*out), total).value : total.value;
}

kernel void $_FINISH(global uchar *out, long out_first, long out_bytes,
		global uchar *partials, long offset, long copies, uchar keep, SLUICE_TAIL) {
	local $_cell tree[$_TREE];
	const long len = out_bytes / $_SIZE, peers = SLUICE_PEERS;
	const $_cells cells = $_cells_at(partials + offset, copies * len, 0);
	for (long k = get_group_id(0); k < len; k += get_num_groups(0)) {
		$_cell total = $_empty();
		for (long i = SLUICE_ME; i < copies;) {
			$_cell run = $_empty();
			for (const long end = min(copies, i + SLUICE_RUN * peers); i < end; i += peers)
				run = $_merge(run, $_load(cells, i * len + k));
			total = $_merge(total, run);
		}
		total = $_across(tree, total);
		if (SLUICE_ME == 0) $_deliver((global $_t *)(out + out_first) + k, total, keep);
		SLUICE_BARRIER(CLK_LOCAL_MEM_FENCE);
	}
}

