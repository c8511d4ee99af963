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

// func fetch(first *byte, size int)
TEXT ·fetch(SB), NOSPLIT, $0-16
	MOVD first+0(FP), R0
	MOVD size+8(FP), R1

again:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	SUBS $64, R1
	BGT  again
	RET

// func claim(first *byte, size int)
TEXT ·claim(SB), NOSPLIT, $0-16
	MOVD first+0(FP), R0
	MOVD size+8(FP), R1

again:
	PRFM (R0), PSTL1KEEP
	ADD  $64, R0
	SUBS $64, R1
	BGT  again
	RET
