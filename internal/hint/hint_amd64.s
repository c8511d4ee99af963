//go:build !purego

#include "textflag.h"

// func Pause(n int)
TEXT ·Pause(SB), NOSPLIT, $0-8
	MOVQ n+0(FP), AX

again:
	PAUSE
	DECQ AX
	JG   again
	RET

// func fetch(first *byte, size int)
TEXT ·fetch(SB), NOSPLIT, $0-16
	MOVQ first+0(FP), AX
	MOVQ size+8(FP), CX

again:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	SUBQ       $64, CX
	JG         again
	RET

// func claim(first *byte, size int)
TEXT ·claim(SB), NOSPLIT, $0-16
	MOVQ first+0(FP), AX
	MOVQ size+8(FP), CX

again:
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX)
	ADDQ $64, AX
	SUBQ $64, CX
	JG   again
	RET
