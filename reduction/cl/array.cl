// A reducer with many results. If atomics give the same bits in any order, a
// work-group shares one copy of them, in local memory if it fits. Otherwise each
// work-item has its own in the scratch, where a sum of floats has its residues
// after all the values.

typedef char $_value_must_have_the_size_of_its_Go_type[sizeof($_value) == $_SIZE ? 1 : -1];

typedef struct { long len, count; $_cells cells; local $_t *near; } $_reducer;

static inline int $_combine($_reducer *r, long k, $_value value) {
	union { $_value theirs; $_t ours; } v = {value};
	if ((ulong)k >= (ulong)r->len) return 0;
#if $_SHARED
	if (r->len <= $_NEAR) $_in_local(r->near + k, v.ours);
	else $_in_global(r->cells.values + k, v.ours);
#elif $_KAHAN
	$_kahan(r->cells.values + k, r->cells.values + r->count + k, v.ours);
#else
	$_store(r->cells, k, $_merge($_load(r->cells, k), $_of(v.ours)));
#endif
	return 1;
}

SLUICE_WITH_BARRIERS $_reducer $_open(global uchar *memory, long len, long copies, local $_t *near) {
	const long ours = $_SHARED ? len : len * SLUICE_PEERS, first = get_group_id(0) * ours;
	const $_cells group = $_cells_at(memory, copies * len, first);
	for (long k = SLUICE_ME; k < ours; k += SLUICE_PEERS) {
		if ($_SHARED && len <= $_NEAR) near[k] = $_empty().value;
		else $_store(group, k, $_empty());
		if ($_KAHAN) $_store(group, copies * len + k, $_empty());
	}
	SLUICE_BARRIER(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
	$_reducer r = {len, copies * len, $_cells_at(memory, copies * len, $_SHARED ? first : first + len * SLUICE_ME), near};
	return r;
}

SLUICE_WITH_BARRIERS void $_close($_reducer *r) {
#if $_SHARED
	barrier(CLK_LOCAL_MEM_FENCE);
	const long near = r->len <= $_NEAR ? r->len : 0;
	for (long k = SLUICE_ME; k < near; k += SLUICE_PEERS) r->cells.values[k] = r->near[k];
#endif
}

#define $_OPEN \
	local $_t $_near[$_NEAR]; \
	$_reducer $_state = $_open(sluice_partials + sluice_plan.cells[$_INDEX].offset, \
		sluice_plan.cells[$_INDEX].len, sluice_plan.cells[$_INDEX].copies, $_near); \
	$_reducer *const $ = &$_state;

#define $_CARRY

#define $_CLOSE $_close(&$_state);
