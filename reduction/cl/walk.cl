// How work-items walk a range. The plan's twin is in plan.go.

typedef struct {
	long size[3], space[3], step[3], each, extra, keep, depth;
	struct { long offset, len, copies; } cells[SLUICE_MAX_REDUCERS];
} sluice_plan_t;

typedef struct { long x, y, z, left; } sluice_walk_t;

#define SLUICE_REDUCERS sluice_plan_t sluice_plan, global uchar *sluice_partials
#define SLUICE_TAIL long sluice_nx, long sluice_ny, long sluice_nz, global uint *sluice_traps, uint sluice_slot

// Mesa's llvmpipe crashes on a barrier in a function that it has not inlined. Oclgrind cannot run what
// forced inlining leaves behind.
#ifdef SLUICE_RUSTICL
#define SLUICE_WITH_BARRIERS static inline __attribute__((always_inline))
#else
#define SLUICE_WITH_BARRIERS static inline
#endif

// Values are combined in runs, and then the runs, to bound the rounding error.
#define SLUICE_RUN 128

#if SLUICE_SERIAL
#define SLUICE_BARRIER(fences)
#define SLUICE_ME 0u
#define SLUICE_PEERS 1u
#else
#define SLUICE_BARRIER(fences) barrier(fences)
#define SLUICE_ME ((uint)(get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2))))
#define SLUICE_PEERS ((uint)(get_local_size(0) * get_local_size(1) * get_local_size(2)))
#endif

#if SLUICE_GROUPED
#define SLUICE_INDEX(at, d) ((at) * (long)get_local_size(d) + (long)get_local_id(d))
#define SLUICE_NEXT_GROUP barrier(CLK_LOCAL_MEM_FENCE);
#else
#define SLUICE_INDEX(at, d) (at)
#define SLUICE_NEXT_GROUP
#endif

static inline sluice_walk_t sluice_walk_start(long width, long height, long each, long extra) {
	long id = SLUICE_GROUPED ? get_group_id(0) : get_global_id(0);
	sluice_walk_t w = {SLUICE_SERIAL ? id * each + min(id, extra) : id, 0, 0, each + (id < extra)};
	if (w.x >= width) {
		long row = w.x / width;
		w.x -= row * width;
		w.z = row / height;
		w.y = row - w.z * height;
	}
	return w;
}

static inline void sluice_walk_next(sluice_walk_t *w, long width, long height, long dx, long dy, long dz) {
	w->x += dx, w->y += dy, w->z += dz;
	if (w->x >= width) w->x -= width, w->y++;
	if (w->y >= height) w->y -= height, w->z++;
}

#define sluice_size(d) (sluice_plan.size[d])
#define sluice_group(d) ((d) == 0 ? sluice_walk.x : (d) == 1 ? sluice_walk.y : sluice_walk.z)

#define SLUICE_BEGIN \
	SLUICE_EACH(OPEN) \
	sluice_walk_t sluice_walk = sluice_walk_start(sluice_plan.space[0], sluice_plan.space[1], sluice_plan.each, sluice_plan.extra); \
	for (; sluice_walk.left > 0; sluice_walk.left -= SLUICE_RUN) { \
		for (int sluice_walk_run = (int)min(sluice_walk.left, (long)SLUICE_RUN); sluice_walk_run > 0; sluice_walk_run--) { \
			const long sluice_x = SLUICE_INDEX(sluice_walk.x, 0); \
			const long sluice_y = SLUICE_INDEX(sluice_walk.y, 1); \
			const long sluice_z = SLUICE_INDEX(sluice_walk.z, 2); \
			do {

#define SLUICE_END \
			} while (0); \
			SLUICE_NEXT_GROUP \
			sluice_walk_next(&sluice_walk, sluice_plan.space[0], sluice_plan.space[1], \
				sluice_plan.step[0], sluice_plan.step[1], sluice_plan.step[2]); \
		} \
		SLUICE_EACH(CARRY) \
	} \
	SLUICE_EACH(CLOSE)
