// A reducer with one result. Each work-group leaves one cell in the scratch.

typedef char $_value_must_have_the_size_of_its_Go_type[sizeof($_value) == $_SIZE ? 1 : -1];

typedef struct { $_cell run, total; } $_reducer;

static inline void $_combine($_reducer *r, $_value value) {
	union { $_value theirs; $_t ours; } v = {value};
	r->run = $_merge(r->run, $_of(v.ours));
}

#define $_OPEN \
	local $_cell $_tree[$_TREE]; \
	$_reducer $_state = {$_empty(), $_empty()}; \
	$_reducer *const $ = &$_state;

#define $_CARRY $_state.total = $_merge($_state.total, $_state.run), $_state.run = $_empty();

#define $_CLOSE \
	$_state.total = $_across($_tree, $_state.total); \
	if (SLUICE_ME == 0) { \
		const $_cells cells = $_cells_at(sluice_partials + sluice_plan.cells[$_INDEX].offset, sluice_plan.cells[$_INDEX].copies, 0); \
		$_store(cells, get_group_id(0), sluice_plan.keep ? $_merge($_load(cells, 0), $_state.total) : $_state.total); \
	}
