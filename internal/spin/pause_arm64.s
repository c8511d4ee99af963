//go:build !purego

#include "textflag.h"

// func Pause(n int)
TEXT ·Pause(SB), NOSPLIT, $0-8
	MOVD n+0(FP), R0

again:
	ISB  $15 // YIELD takes no time on most cores
	SUBS $1, R0
	BGT  again
	RET
